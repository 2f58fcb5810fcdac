#pragma once

#include <cstddef>
#include <span>

#include "base/bytes.h"

namespace tqlint {

/// The zip file that ends `tail`, the part of a model file behind its flatbuffer; empty if there is none.
/// Throws Error if one starts there and is not whole.
Bytes find_archive(const Bytes& tail);

/// Corrects the offsets in a zip file for its standing at `position` of a larger one. Some readers make up
/// for offsets that are all wrong by the same amount, but others go by them.
void relocate_archive(std::span<std::byte> archive, size_t position);

}  // namespace tqlint
