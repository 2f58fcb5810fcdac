#pragma once

#include <algorithm>
#include <span>

#include "base/files.h"

namespace tqlint {

/// Calls `action(piece, start)` for a few megabytes of a constant at a time, so that an embedding table is
/// never mapped whole.
template <class Action>
void for_each_piece(std::span<const float> values, Action action) {
  constexpr size_t piece_size = size_t{1} << 20U;
  for (size_t start = 0; start < values.size(); start += piece_size) {
    const std::span<const float> piece = values.subspan(start, std::min(piece_size, values.size() - start));
    action(piece, start);
    release_pages(std::as_bytes(piece));
  }
}

}  // namespace tqlint
