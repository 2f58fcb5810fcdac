#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "dataset/table/records.h"

namespace tqlint {

/// How often a column's number goes up and down from one row to the next.
struct Trend {
  size_t steps = 0;
  size_t up = 0;
  size_t down = 0;
  double least_step = std::numeric_limits<double>::infinity();
  double most_step = 0;
};

/// How a table is laid out, as its first records show.
struct TableLayout {
  char delimiter = '\t';
  Record header;              ///< With no cells if there is none.
  std::vector<bool> numeric;  ///< For each column, whether most of its cells are numbers.
  std::vector<Trend> trends;  ///< For each column.
  size_t first_line = 0;      ///< Of the data.
  size_t rows_above = 0;      ///< Titles, units and such: the records before the data, less the header.

  size_t width() const { return numeric.size(); }

  /// "'speed'", or "3" for a third column that has no name.
  std::string column_name(size_t column) const;
};

/// A row that holds one of `column_names` is the header, even if the rest of it is numbers.
TableLayout find_layout(const Storage& text, const std::vector<std::string>& column_names);

/// The decimal mark of these columns, from the first cell that only one mark explains. Throws Error, naming
/// `path`, if cells such as 1,234 are all that there is to go by.
char find_decimal_mark(const Storage& text, const TableLayout& layout, const std::vector<size_t>& columns,
                       const std::string& path);

}  // namespace tqlint
