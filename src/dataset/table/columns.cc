#include "dataset/table/columns.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"
#include "dataset/names.h"
#include "dataset/table/clock.h"

namespace tqlint {
namespace {

constexpr std::array<std::string_view, 4> label_names{"label", "labels", "class", "target"};
constexpr std::string_view range_mark = "..";
constexpr size_t most_columns_named = 12;

/// By name, else by number from 1.
std::optional<size_t> find_column(const std::string& name, const TableLayout& layout,
                                  const std::string& path) {
  const std::vector<size_t> found = NameIndex(layout.header.cells).find(name);
  if (found.size() > 1) {
    fail("{}: several columns are named '{}'; give the number of the one you mean", path, name);
  }
  if (!found.empty()) {
    return found.front();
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

/// Whether `--columns` gives only numbers, and so says that the names do not matter.
bool goes_by_position(const Preprocessing& asked) {
  return !asked.columns.empty() && std::ranges::all_of(asked.columns, [](const std::string& name) {
    return name.find_first_not_of("0123456789.") == std::string::npos;
  });
}

/// The header that pandas gives to columns that have no names is as good as none.
bool are_names(const std::vector<std::string>& header) {
  return !std::ranges::all_of(header,
                              [](const std::string& cell) { return std::ranges::all_of(cell, is_digit); });
}

/// The columns that an earlier table fed, in its order. Nothing if they are to go by position.
std::optional<std::vector<size_t>> columns_as_before(const TableLayout& layout,
                                                     const Destination& destination,
                                                     const std::string& path) {
  std::vector<std::string> header = layout.header.cells;
  if (!are_names(destination.columns) || !are_names(header)) {
    return std::nullopt;
  }
  header.resize(layout.width());
  const NameIndex index(header);
  std::vector<size_t> columns;
  std::map<size_t, size_t> uses;  // Columns that share a name are taken in turn.
  for (const std::string& name : destination.columns) {
    const std::vector<size_t> found = index.find(name);
    // Only the user may ask for one column twice.
    if (!found.empty() &&
        (uses[found.front()] < found.size() || !destination.preprocessing.columns.empty())) {
      columns.push_back(found[uses[found.front()]++ % found.size()]);
    } else if (goes_by_position(destination.preprocessing)) {
      return std::nullopt;
    } else {
      fail(
          "{}: there is no {}column '{}', which {} has, only {}; name the columns alike, or give their "
          "numbers "
          "with --columns",
          path, found.empty() ? "" : "further ", name, destination.columns_from,
          listed_briefly(header, most_columns_named));
    }
  }
  return columns;
}

Selection numbers_except(std::optional<size_t> label, const TableLayout& layout) {
  Selection selection{.label = label};
  for (size_t column = 0; column < layout.width(); ++column) {
    if (column == label) {
      continue;
    }
    if (is_clock(column, layout)) {
      selection.clocks.push_back(column);
    } else if (layout.numeric[column]) {
      selection.values.push_back(column);
    } else {
      selection.left_out.push_back(column);
    }
  }
  return selection;
}

void note_the_rest(Selection& selection, const TableLayout& layout) {
  std::vector<bool> is_fed(layout.width());
  for (const size_t column : selection.values) {
    is_fed[column] = true;
  }
  for (size_t column = 0; column < layout.width(); ++column) {
    if (!is_fed[column] && column != selection.label) {
      (is_clock(column, layout) ? selection.clocks : selection.left_out).push_back(column);
    }
  }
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
  const std::optional<std::vector<size_t>> as_before = columns_as_before(layout, destination, path);
  if (as_before || !asked.columns.empty()) {
    Selection chosen{.values = as_before ? *as_before : columns_named(asked.columns, layout, path)};
    if (!asked.label.empty() || std::ranges::count(chosen.values, label) == 0) {
      chosen.label = label;
    }
    if (asked.columns.empty()) {
      note_the_rest(chosen, layout);
    }
    return chosen;
  }
  const auto fits = [&](size_t values) { return row_use(values, destination).has_value(); };
  Selection selection = numbers_except(label, layout);
  const size_t all_columns = selection.values.size() + selection.left_out.size();
  const size_t with_clocks = selection.values.size() + selection.clocks.size();
  // One column fits any vector as a window, which is not meant if a row would fill the vector.
  const auto row_fills_input = [&](size_t columns) {
    return columns > selection.values.size() && checked_element_count(destination.shape) == columns;
  };
  if (fits(selection.values.size()) && !row_fills_input(all_columns) && !row_fills_input(with_clocks)) {
    return selection;
  }
  // A feature may be called "class", but hardly "label".
  if (Selection all = numbers_except(std::nullopt, layout);
      label && asked.label.empty() && !lowercase(layout.header.cells[*label]).starts_with("label") &&
      fits(all.values.size())) {
    return all;
  }
  // If the input has room for the columns of text, they are meant as numbers, and reading names a bad cell.
  if (!selection.left_out.empty() && fits(all_columns)) {
    std::ranges::move(std::exchange(selection.left_out, {}), std::back_inserter(selection.values));
    std::ranges::sort(selection.values);
    return selection;
  }
  if (!selection.clocks.empty() && fits(with_clocks)) {
    fail(
        "{}: the column {} holds the time or row numbers, and without it the input '{}' lacks a feature; add "
        "the one that is missing or, if the model does take this one, name them all with --columns",
        path, layout.column_name(selection.clocks.front()), destination.name);
  }
  // With no name to go by, a first column that only rises is a clock if the others then fit.
  if (selection.values.size() > 2 && selection.values.front() == 0 && only_rises(layout.trends.front()) &&
      fits(selection.values.size() - 1)) {
    selection.values.erase(selection.values.begin());
    selection.clocks.insert(selection.clocks.begin(), 0);
  }
  return selection;
}

}  // namespace tqlint
