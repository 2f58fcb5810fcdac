#include "target/device.h"

namespace tqlint {

std::string_view name_of(Target target) {
  switch (target) {
    case Target::litert:
      return "litert";
    case Target::micro:
      return "micro";
    case Target::edgetpu:
      return "edgetpu";
    case Target::ethos_u:
      return "ethos-u";
  }
  return {};
}

}  // namespace tqlint
