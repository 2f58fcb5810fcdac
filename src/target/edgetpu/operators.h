#pragma once

#include "model/types.h"
#include "target/release.h"

namespace tqlint {

/// The last compiler, 16.0 of July 2021, reads no operator or version that came after this release.
inline constexpr Release edgetpu_release{2, 7};

/// Whether the Edge TPU takes the operator at all, within whatever limits.
bool edgetpu_has(OpCode code);

/// Whether the compiler has been seen to leave the operator to the CPU. Of the others that it is taken to
/// lack, Coral's table only says nothing.
bool edgetpu_is_known_to_lack(OpCode code);

}  // namespace tqlint
