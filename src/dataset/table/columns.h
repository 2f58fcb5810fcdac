#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dataset/fit.h"
#include "dataset/readers.h"
#include "dataset/table/layout.h"

namespace tqlint {

/// Which columns of a table are fed.
struct Selection {
  std::vector<size_t> values;  ///< In the order fed.
  std::optional<size_t> label;
  /// Unless the user chose the columns: those of text, or that another table lacks.
  std::vector<size_t> left_out;
  std::vector<size_t> clocks;  ///< Left out too, since they hold the time or row numbers.
};

/// How rows of some number of values fill an input: one row a sample, or a window of rows.
struct RowUse {
  Shape sample_shape;                ///< Where a row is a sample.
  std::optional<Sequence> sequence;  ///< Where it is a step in time.
};

/// Nothing if rows of `values` numbers do not fit the input.
std::optional<RowUse> row_use(size_t values, const Destination& destination);

/// The names by which the user refers to columns, and those that usually head labels.
std::vector<std::string> expected_names(const Preprocessing& preprocessing);

/// Throws Error, naming `path`, for a column that the user or an earlier table names and this one lacks.
Selection select_columns(const TableLayout& layout, const Destination& destination, const std::string& path);

}  // namespace tqlint
