#include "target/device_rounding.h"

namespace tqlint {

Rounding rounding_of(const Device& /*device*/) {
  return litert_reference_rounding;
}

}  // namespace tqlint
