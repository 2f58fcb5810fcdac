#pragma once

#include <string_view>

#include "base/shared_library.h"

namespace tqlint {

/// A library that only some kinds of data need, such as "libsndfile" of ABI version 1. Linking them all would
/// add milliseconds to every start. Throws Error if it is not installed.
SharedLibrary codec_library(std::string_view name, int version);

}  // namespace tqlint
