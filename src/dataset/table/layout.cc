#include "dataset/table/layout.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "dataset/ascii.h"
#include "dataset/table/numbers.h"

namespace tqlint {
namespace {

using Sample = std::vector<Record>;

/// Enough records to outnumber any title, and fewer where they are very long.
Sample first_records(const Storage& text, char delimiter) {
  constexpr size_t most = 200;
  constexpr size_t fewest = 8;
  constexpr size_t most_bytes = size_t{1} << 20U;
  Records records(text, delimiter);
  Sample sample;
  Record record;
  while (sample.size() < (records.bytes_read() < most_bytes ? most : fewest) && records.next(record)) {
    sample.push_back(record);
  }
  return sample;
}

/// Excel's "sep=;" line, else the first candidate that splits most rows. The comma comes late, since it may
/// be a decimal mark, and the space last.
char find_delimiter(const Storage& text) {
  const std::string start(text.read(0, 5).text());
  if (start.size() == 5 && start.starts_with("sep=")) {
    return start.back();
  }
  std::optional<char> for_one_column;  // whose rows may still end in a delimiter
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    Sample sample = first_records(text, delimiter);
    std::erase_if(sample, [](const Record& record) {
      return record.is_comment || std::ranges::none_of(record.cells, [](const std::string& cell) {
               return std::ranges::any_of(cell, is_digit);
             });
    });
    const std::span<const Record> later = std::span(sample).subspan(sample.size() / 2);
    const auto split =
        std::ranges::count_if(later, [](const Record& record) { return record.cells.size() > 1; });
    if (split > 0 && 2 * split >= std::ssize(later)) {
      return delimiter;
    }
    if (!for_one_column && !later.empty() && is_number(later.back().cell(0))) {
      for_one_column = delimiter;
    }
  }
  return for_one_column.value_or('\t');
}

/// Judged on the rows that hold any number. Their usual width is the table's.
std::vector<bool> numeric_columns(const Sample& sample) {
  std::map<size_t, size_t> rows_by_width;
  std::vector<int> votes;
  std::vector<bool> any_number;
  for (const Record& record : sample) {
    if (record.is_comment || std::ranges::none_of(record.cells, is_number)) {
      continue;
    }
    ++rows_by_width[record.cells.size()];
    votes.resize(std::max(votes.size(), record.cells.size()));
    any_number.resize(votes.size());
    for (size_t column = 0; column < record.cells.size(); ++column) {
      if (is_number(record.cells[column])) {
        ++votes[column];
        any_number[column] = true;
      } else if (!record.cells[column].empty()) {
        --votes[column];
      }
    }
  }
  const auto usual = std::max_element(rows_by_width.rbegin(), rows_by_width.rend(),
                                      [](const auto& a, const auto& b) { return a.second < b.second; });
  std::vector<bool> numeric(rows_by_width.empty() ? 0 : usual->first);
  for (size_t column = 0; column < numeric.size(); ++column) {
    numeric[column] = any_number[column] && votes[column] >= 0;
  }
  return numeric;
}

Trend trend_of(std::span<const Record> rows, size_t column) {
  Trend trend;
  std::optional<double> previous;
  for (const Record& row : rows) {
    const std::string_view cell = row.cell(column);
    const std::optional<double> number = parse_number(cell, parse_number(cell, '.') ? '.' : ',');
    if (number && previous) {
      ++trend.steps;
      trend.up += *number > *previous ? 1 : 0;
      trend.down += *number < *previous ? 1 : 0;
      trend.least_step = std::min(trend.least_step, *number - *previous);
      trend.most_step = std::max(trend.most_step, *number - *previous);
    }
    previous = number;
  }
  return trend;
}

/// How programs write that there is no value. Such a cell stands in a row of data, which is then refused.
bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 3> marks{"NA", "#N/A", "NULL"};
  return std::ranges::count(marks, cell) > 0;
}

/// Tells the header and the data from what else stands at the top of a table.
class Top {
 public:
  Top(const Sample& sample, const std::vector<bool>& numeric) : sample_(sample) {
    for (size_t column = 0; column < numeric.size(); ++column) {
      if (numeric[column]) {
        columns_.push_back(column);
      }
    }
  }

  /// The record's position in the sample.
  std::optional<size_t> header(const std::vector<std::string>& names) const {
    const size_t data = first_with(0, columns_.size());
    for (size_t row = data; row-- > 0;) {
      if (names_columns(sample_[row])) {
        // Units may follow the names. Above a single column, any title looks like a name.
        while (row > 0 && sample_[row].cells.size() > 1 && names_columns(sample_[row - 1]) &&
               sample_[row - 1].line + 1 == sample_[row].line && !holds_one_of(sample_[row], names)) {
          --row;
        }
        return row;
      }
    }
    for (size_t row = 0; row <= data && row < sample_.size(); ++row) {
      if (holds_one_of(sample_[row], names) || counts_columns(row)) {
        return row;
      }
    }
    return std::nullopt;
  }

  /// A row with a bad cell counts as data, so that it is reported and not skipped as a title.
  size_t first_data(std::optional<size_t> header) const {
    return header ? first_with(*header + 1, 1) : first_with(0, (columns_.size() + 1) / 2);
  }

 private:
  size_t numbers_in(const Record& record) const {
    return std::ranges::count_if(columns_, [&](size_t column) {
      return is_number(record.cell(column)) || is_missing(record.cell(column));
    });
  }

  size_t first_with(size_t row, size_t numbers) const {
    while (row < sample_.size() && (sample_[row].is_comment || numbers_in(sample_[row]) < numbers)) {
      ++row;
    }
    return row;
  }

  /// Words over every column of numbers, except perhaps a first one that holds row numbers.
  bool names_columns(const Record& record) const {
    return numbers_in(record) == 0 && std::ranges::all_of(columns_, [&](size_t column) {
             return column == 0 || !record.cell(column).empty();
           });
  }

  static bool holds_one_of(const Record& record, const std::vector<std::string>& names) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return !is_number(name) && std::ranges::count(record.cells, name) > 0;
    });
  }

  /// pandas heads unnamed columns 0, 1, 2 and so on. A short such row of whole numbers may well be data.
  bool counts_columns(size_t row) const {
    size_t count = 0;
    for (const std::string& cell : sample_[row].cells) {
      if (is_number(cell) && cell != std::to_string(count++)) {
        return false;
      }
    }
    const auto has_fraction = [&](size_t column) {
      return sample_.back().cell(column).find_first_of(".,") != std::string_view::npos;
    };
    const bool has_index = sample_[row].cell(0).empty();
    return count >= 4 || (count >= 1 && has_index) ||
           (count >= 2 && std::ranges::any_of(columns_, has_fraction));
  }

  const Sample& sample_;
  std::vector<size_t> columns_;
};

/// What the cells of one column say about the decimal mark.
struct MarkHints {
  std::string open_cell;  ///< The first that is a number under either mark, such as 1,234.
  size_t open_line = 0;
  bool any_unmarked = false;

  /// Returns the mark if this cell settles it.
  std::optional<char> add(std::string_view cell, size_t line) {
    if (cell.find_first_of(".,") == std::string_view::npos) {
      any_unmarked = true;
      return std::nullopt;
    }
    const bool with_point = parse_number(cell, '.').has_value();
    if (with_point != parse_number(cell, ',').has_value()) {
      return with_point ? '.' : ',';
    }
    if (with_point && open_cell.empty()) {
      open_cell = cell;
      open_line = line;
    }
    return std::nullopt;
  }
};

}  // namespace

std::string TableLayout::column_name(size_t column) const {
  return header.cell(column).empty() ? std::to_string(column + 1) : fmt::format("'{}'", header.cell(column));
}

TableLayout find_layout(const Storage& text, const std::vector<std::string>& column_names) {
  TableLayout layout{.delimiter = find_delimiter(text)};
  const Sample sample = first_records(text, layout.delimiter);
  layout.numeric = numeric_columns(sample);
  const Top top(sample, layout.numeric);
  const std::optional<size_t> header = top.header(column_names);
  const size_t data = top.first_data(header);
  if (header) {
    layout.header = sample[*header];
    layout.numeric.resize(std::max(layout.width(), layout.header.cells.size()));
  }
  layout.first_line = data < sample.size() ? sample[data].line : layout.header.line + 1;
  layout.rows_above = data - static_cast<size_t>(header.has_value());
  for (size_t column = 0; column < layout.width(); ++column) {
    layout.trends.push_back(trend_of(std::span(sample).subspan(data), column));
  }
  return layout;
}

char find_decimal_mark(const Storage& text, const TableLayout& layout, const std::vector<size_t>& columns,
                       const std::string& path) {
  std::vector<MarkHints> hints(layout.width());
  Records records(text, layout.delimiter);
  for (Record record; records.next(record);) {
    if (record.line < layout.first_line || record.is_comment) {
      continue;
    }
    for (const size_t column : columns) {
      if (const std::optional<char> mark = hints[column].add(record.cell(column), record.line)) {
        return *mark;
      }
    }
  }
  // Spreadsheets separate by semicolons where the comma is the decimal mark. In a column of three decimals
  // every cell has the mark, but among whole numbers only the large ones have a separator.
  const char usual = layout.delimiter == ';' ? ',' : '.';
  for (const MarkHints& column : hints) {
    const bool unusual = column.open_cell.find(usual) == std::string::npos;
    if (!column.open_cell.empty() && (unusual || (column.any_unmarked && layout.delimiter != ','))) {
      fail(
          "{}, line {}: '{}' may have three decimals or a thousands separator, and no other cell tells "
          "which; save the numbers without separators, or with four decimals",
          path, column.open_line, column.open_cell);
    }
  }
  return usual;
}

}  // namespace tqlint
