#pragma once

#include "target/release.h"

namespace tqlint {

/// The first release known to have the kernels that came after TensorFlow 2.19 with no new version number.
inline constexpr Release recent_release{2, 23};

}  // namespace tqlint
