#include "dataset/table/columns.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"

namespace tqlint {
namespace {

constexpr std::array<std::string_view, 4> label_names{"label", "labels", "class", "target"};
constexpr std::array<std::string_view, 3> row_number_names{"", "#", "Unnamed: 0"};
constexpr std::string_view range_mark = "..";
constexpr size_t most_columns_named = 12;

/// By name, else by name in any case, else by number from 1.
std::optional<size_t> find_column(const std::string& name, const TableLayout& layout,
                                  const std::string& path) {
  const std::vector<std::string>& header = layout.header.cells;
  for (const bool exactly : {true, false}) {
    const auto same = [&](const std::string& cell) {
      return exactly ? cell == name : lowercase(cell) == lowercase(name);
    };
    if (std::ranges::count_if(header, same) > 1) {
      fail("{}: several columns are named '{}'; give the number of the one you mean", path, name);
    }
    if (const auto found = std::ranges::find_if(header, same); found != header.end()) {
      return found - header.begin();
    }
  }
  size_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  const bool valid = std::ranges::all_of(name, is_digit) && number >= 1 && number <= layout.width();
  return valid ? std::optional(number - 1) : std::nullopt;
}

size_t column_named(const std::string& name, const TableLayout& layout, const std::string& path) {
  if (const std::optional<size_t> column = find_column(name, layout, path)) {
    return *column;
  }
  if (layout.header.cells.empty()) {
    fail("{}: there is no column '{}'; the table has no header, and its columns are numbered 1 to {}", path,
         name, layout.width());
  }
  if (const std::optional<std::string> near = nearest(name, layout.header.cells)) {
    fail("{}: there is no column '{}'; did you mean '{}'?", path, name, *near);
  }
  fail("{}: there is no column '{}', only {}", path, name,
       listed_briefly(layout.header.cells, most_columns_named));
}

std::vector<size_t> columns_named(const std::vector<std::string>& names, const TableLayout& layout,
                                  const std::string& path) {
  std::vector<size_t> columns;
  for (const std::string& name : names) {
    const size_t mark = name.find(range_mark);
    if (mark == std::string::npos || find_column(name, layout, path)) {
      columns.push_back(column_named(name, layout, path));
      continue;
    }
    const size_t first = column_named(name.substr(0, mark), layout, path);
    const size_t last = column_named(name.substr(mark + range_mark.size()), layout, path);
    if (last < first) {
      fail("{}: the columns {} run backwards", path, name);
    }
    for (size_t column = first; column <= last; ++column) {
      columns.push_back(column);
    }
  }
  return columns;
}

/// The only column that is headed like labels.
std::optional<size_t> likely_label(const TableLayout& layout) {
  const auto is_label = [](const std::string& cell) {
    return std::ranges::count(label_names, lowercase(cell)) > 0;
  };
  const std::vector<std::string>& header = layout.header.cells;
  if (std::ranges::count_if(header, is_label) != 1) {
    return std::nullopt;
  }
  return std::ranges::find_if(header, is_label) - header.begin();
}

bool holds_row_numbers(size_t column, const TableLayout& layout) {
  return column == 0 && !layout.header.cells.empty() &&
         std::ranges::count(row_number_names, layout.header.cell(0)) > 0;
}

Selection numbers_except(std::optional<size_t> label, const TableLayout& layout) {
  Selection selection{.label = label};
  for (size_t column = 0; column < layout.width(); ++column) {
    if (column == label) {
      continue;
    }
    if (layout.numeric[column] && !holds_row_numbers(column, layout)) {
      selection.values.push_back(column);
    } else {
      selection.left_out.push_back(column);
    }
  }
  return selection;
}

/// `axes` with its one open dimension, if any, set so that it holds `values` elements.
std::optional<Shape> holding(size_t values, Shape axes) {
  const auto open = std::ranges::find(axes, open_dimension);
  if (open != axes.end()) {
    *open = 1;
    *open = static_cast<int>(values / std::max<size_t>(1, checked_element_count(axes).value_or(1)));
  }
  return checked_element_count(axes) == values ? std::optional(axes) : std::nullopt;
}

}  // namespace

std::optional<RowUse> row_use(size_t values, const Destination& destination) {
  const size_t window = destination.preprocessing.window.value_or(WindowSize{}).length;
  const std::optional<Sequence> sequence = sequence_of(destination.shape, values);
  if (sequence) {
    return RowUse{.sequence = sequence};
  }
  for (const Shape& wanted : {destination.shape, single_of(destination.shape)}) {
    const Shape axes = squeezed(wanted);
    // A dense network may take a window of rows as one flat vector.
    if (window > 1 && axes.size() == 1 && holding(values * window, axes)) {
      return RowUse{.sequence = Sequence{.length = static_cast<int>(window), .flat = true}};
    }
    if (const std::optional<Shape> shape = holding(values, axes)) {
      return RowUse{.sample_shape = *shape};
    }
  }
  return std::nullopt;
}

std::vector<std::string> expected_names(const Preprocessing& preprocessing) {
  std::vector<std::string> names = preprocessing.columns;
  for (const std::string& name : preprocessing.columns) {
    names.push_back(name.substr(0, name.find(range_mark)));
  }
  names.emplace_back(preprocessing.label.empty() ? label_names.front() : preprocessing.label);
  return names;
}

Selection select_columns(const TableLayout& layout, const Destination& destination, const std::string& path) {
  const Preprocessing& asked = destination.preprocessing;
  const std::optional<size_t> label =
      asked.label.empty() ? likely_label(layout) : column_named(asked.label, layout, path);
  if (!asked.columns.empty()) {
    Selection chosen{.values = columns_named(asked.columns, layout, path)};
    if (!asked.label.empty() || std::ranges::count(chosen.values, label) == 0) {
      chosen.label = label;
    }
    return chosen;
  }
  const auto fits = [&](size_t values) { return row_use(values, destination).has_value(); };
  Selection selection = numbers_except(label, layout);
  const size_t all_columns = selection.values.size() + selection.left_out.size();
  const bool row_fills_input = checked_element_count(destination.shape) == all_columns;
  if (fits(selection.values.size()) && (selection.left_out.empty() || !row_fills_input)) {
    return selection;
  }
  // A feature may be called "class", but hardly "label".
  if (Selection all = numbers_except(std::nullopt, layout);
      label && asked.label.empty() && !lowercase(layout.header.cells[*label]).starts_with("label") &&
      fits(all.values.size())) {
    return all;
  }
  // If the input has room for the columns of text, they are meant as numbers, and reading names a bad cell.
  if (fits(all_columns)) {
    std::ranges::move(std::exchange(selection.left_out, {}), std::back_inserter(selection.values));
    std::ranges::sort(selection.values);
  }
  return selection;
}

}  // namespace tqlint
