#include "target/device_rounding.h"

#include "target/device_types.h"

namespace tqlint {

Rounding rounding_of(const Device& device) {
  return runs_under_micro(device.target) ? micro_rounding : litert_reference_rounding;
}

}  // namespace tqlint
