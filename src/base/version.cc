#include "base/version.h"

namespace tqlint {

std::string_view version() {
  return TQLINT_VERSION;
}

}  // namespace tqlint
