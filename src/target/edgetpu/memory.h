#pragma once

#include <cstddef>
#include <cstdint>

#include "target/fit.h"

namespace tqlint {

/// What is left for weights of the chip's 8 MB. Published logs of compiler 16.0 show from 6.85 to 7.98 MiB.
inline constexpr size_t edgetpu_cache_bytes = size_t{7} << 20U;

/// The bytes of the constants that the mapped operators read, each counted once.
size_t mapped_weight_bytes(const Fit& fit);

/// The most elements that an operator of this kind is trusted to write. The true limit is not published.
int64_t most_trusted_elements(OpCode code);

/// The mapped operators that write more than that, the largest first.
std::vector<Place> oversized_operators(const Fit& fit);

}  // namespace tqlint
