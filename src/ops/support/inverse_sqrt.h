#pragma once

#include <cstdint>

#include "target/multiplier.h"

namespace tqlint {

/// 1 / sqrt(x) as LiteRT's integer kernels work it out, bit for bit. Anything under 2 gives almost 1.
Multiplier inverse_sqrt(int32_t x);

}  // namespace tqlint
