#include "target/device_rounding.h"

namespace tqlint {

Rounding rounding_of(const Device& device) {
  // Ethos-U runs under Micro, and is built to agree with its kernels.
  const bool is_micro = device.target == Target::micro || device.target == Target::ethos_u;
  return is_micro ? micro_rounding : litert_reference_rounding;
}

}  // namespace tqlint
