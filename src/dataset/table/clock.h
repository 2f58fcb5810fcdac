#pragma once

#include <cstddef>

#include "dataset/table/layout.h"

namespace tqlint {

/// Whether a column holds the time or the numbers of the rows, as its name and its first values show.
bool is_clock(size_t column, const TableLayout& layout);

/// Whether the numbers go up at every step, over too many rows for chance.
bool only_rises(const Trend& trend);

}  // namespace tqlint
