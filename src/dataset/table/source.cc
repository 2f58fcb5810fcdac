#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"
#include "dataset/readers.h"
#include "dataset/table/columns.h"
#include "dataset/table/numbers.h"
#include "dataset/windows.h"

namespace tqlint {
namespace {

constexpr size_t most_columns_in_remark = 8;
constexpr size_t most_cell_bytes_quoted = 40;
constexpr std::array<std::string_view, 5> total_names{"total", "totals", "grand total", "sum", "average"};

/// Parses the chosen cells of every row, once, into float64.
class TableReader {
 public:
  TableReader(const Storage& file, const std::string& path, const Destination& destination)
      : path_(path),
        text_(text_of(file, path)),
        layout_(find_layout(text_, expected_names(destination.preprocessing))) {
    if (std::ranges::count(layout_.numeric, true) == 0) {
      fail("{}: read as a table, the file has no rows of numbers", path);
    }
    selection_ = select_columns(layout_, destination, path);
    if (selection_.values.empty()) {
      fail("{}: the table has no column of numbers to feed; choose them with --columns", path);
    }
    mark_ = find_decimal_mark(text_, layout_, selection_.values, path);
  }

  /// Rows by chosen columns.
  Array read() {
    Spool spool(path_);
    std::vector<double> row(selection_.values.size());
    size_t rows = 0;
    const auto append = [&](const Record& record) {
      read_row(record, row);
      spool.append(std::as_bytes(std::span(row)));
      ++rows;
    };
    // In a column of text, "average" may be a value like any other. It marks a total only in the last row.
    std::optional<Record> held;
    bool has_totals = true;
    Records records(text_, layout_.delimiter);
    for (Record record; records.next(record);) {
      if (record.unclosed_quote) {
        fail("{}, line {}: a quotation mark is never closed", path_, record.line);
      }
      if (record.line < layout_.first_line) {
        continue;
      }
      if (record.is_comment || record.cells == layout_.header.cells ||
          (is_total(record) && layout_.numeric.front())) {
        ++rows_skipped_;
        continue;
      }
      if (held) {
        append(*std::exchange(held, std::nullopt));
        has_totals = false;
      }
      if (has_totals && is_total(record)) {
        held = record;
      } else {
        append(record);
      }
    }
    rows_skipped_ += held ? 1 : 0;
    return {
        stored_float64, {row_count(rows, path_), row_count(row.size(), path_)}, std::move(spool).finish()};
  }

  /// Of the rows that were read.
  SourceFacts facts() const {
    SourceFacts facts{.file = path_, .steps = {describe()}, .remarks = remarks()};
    if (!layout_.header.cells.empty()) {
      for (const size_t column : selection_.values) {
        facts.columns.emplace_back(layout_.header.cell(column));
      }
    }
    if (selection_.label) {
      facts.labels = labels_.labels(fmt::format("the column {}", layout_.column_name(*selection_.label)));
    }
    return facts;
  }

 private:
  bool is_total(const Record& record) const {
    return selection_.label != 0 && std::ranges::count(total_names, lowercase(record.cells.front())) > 0;
  }

  void read_row(const Record& record, std::vector<double>& row) {
    if (record.cells.size() > layout_.width()) {
      fail("{}, line {}: the row has {}, but the table has {}", path_, record.line,
           counted(record.cells.size(), "cell"), counted(layout_.width(), "column"));
    }
    std::ranges::transform(selection_.values, row.begin(), [&](size_t column) {
      const std::optional<double> number = parse_number(record.cell(column), mark_);
      if (!number) {
        bad_cell(record, column);
      }
      return *number;
    });
    if (selection_.label) {
      const std::string_view cell = record.cell(*selection_.label);
      if (cell.empty()) {
        bad_cell(record, *selection_.label);
      }
      labels_.add(cell);
    }
  }

  [[noreturn]] void bad_cell(const Record& record, size_t column) const {
    const std::string_view cell = record.cell(column);
    const std::string place =
        fmt::format("{}, line {}, column {}", path_, record.line, layout_.column_name(column));
    if (cell.empty()) {
      fail("{}: the cell is empty; fill it, or remove the row", place);
    }
    if (is_number(cell)) {
      fail("{}: '{}' is not a number with a decimal {}, which earlier cells have", place, cell,
           mark_ == '.' ? "point" : "comma");
    }
    fail("{}: '{}' is not a number", place, printable(cell.substr(0, most_cell_bytes_quoted)));
  }

  std::string names_of(const std::vector<size_t>& columns) const {
    std::vector<std::string> names;
    std::ranges::transform(columns, std::back_inserter(names),
                           [&](size_t column) { return layout_.column_name(column); });
    return listed_briefly(names, most_columns_in_remark);
  }

  std::string describe() const {
    std::string step = fmt::format("read {}", counted(selection_.values.size(), "column"));
    if (!layout_.header.cells.empty()) {
      step += fmt::format(" ({})", names_of(selection_.values));
    }
    return mark_ == ',' ? step + " with decimal commas" : step;
  }

  std::vector<std::string> remarks() const {
    std::vector<std::string> remarks;
    if (layout_.rows_above > 0) {
      remarks.push_back(fmt::format("{}: skipped {} above the data, which starts on line {}", path_,
                                    counted(layout_.rows_above, "row"), layout_.first_line));
    }
    if (rows_skipped_ > 0) {
      remarks.push_back(fmt::format("{}: skipped {}", path_,
                                    counted(rows_skipped_, "comment, total or repeated header",
                                            "comments, totals or repeated headers")));
    }
    if (!selection_.left_out.empty()) {
      remarks.push_back(fmt::format(
          "{}: left out {}: {}", path_,
          counted(selection_.left_out.size(), "column that is no feature", "columns that are no features"),
          names_of(selection_.left_out)));
    }
    if (!selection_.clocks.empty()) {
      remarks.push_back(fmt::format("{}: left out {} of time or row numbers: {}", path_,
                                    counted(selection_.clocks.size(), "column"),
                                    names_of(selection_.clocks)));
    }
    return remarks;
  }

  std::string path_;
  Storage text_;
  TableLayout layout_;
  Selection selection_;
  char mark_ = '.';
  LabelCollector labels_;
  size_t rows_skipped_ = 0;
};

class WindowSource final : public Source {
 public:
  WindowSource(Array rows, const Windows& windows, bool channels_first, SourceFacts facts)
      : Source(std::move(facts)),
        rows_(std::move(rows)),
        windows_(windows),
        channels_first_(channels_first) {}

  Elements read(size_t row) const override {
    const size_t row_bytes = rows_.row_bytes();
    const Elements window{rows_.type,
                          rows_.storage.read(row * windows_.step * row_bytes, windows_.length * row_bytes)};
    return channels_first_ ? transposed(window, rows_.shape.back()) : window;
  }

 private:
  Array rows_;
  Windows windows_;
  bool channels_first_;
};

/// Each window takes the class of most of its rows; of several, the lowest.
std::vector<int> classes_of(const Windows& windows, std::span<const int> row_classes) {
  std::vector<int> classes;
  for (size_t i = 0; i < windows.count(); ++i) {
    std::map<int, size_t> votes;
    for (const int label : row_classes.subspan(i * windows.step, windows.length)) {
      ++votes[label];
    }
    classes.push_back(
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first);
  }
  return classes;
}

SharedSource in_windows(Array rows, const Sequence& sequence, const Preprocessing& preprocessing,
                        SourceFacts facts) {
  const Windows windows = windows_over(rows.rows(), sequence.length, preprocessing);
  facts.shape = windows.shape(rows.shape.back(), sequence.channels_first);
  if (sequence.flat) {
    facts.shape = {facts.shape[0], row_count(windows.length * rows.shape.back(), facts.file)};
  }
  facts.windows = true;
  facts.steps.push_back(windows.describe("row"));
  if (sequence.channels_first) {
    facts.steps.emplace_back("put the channels first");
  }
  if (std::optional<std::string> remark = windows.remark(facts.file, "row")) {
    facts.remarks.push_back(std::move(*remark));
  }
  if (facts.labels && !facts.labels->classes.empty()) {
    facts.labels->classes = classes_of(windows, facts.labels->classes);
  }
  return std::make_shared<WindowSource>(std::move(rows), windows, sequence.channels_first, std::move(facts));
}

}  // namespace

SharedSource open_table(const Storage& file, const std::string& path, const Destination& destination) {
  TableReader reader(file, path, destination);
  Array rows = reader.read();
  SourceFacts facts = reader.facts();
  facts.stored_shape = rows.shape;
  facts.stored_type = name_of(rows.type);
  facts.table = true;
  if (facts.columns.empty() && !destination.columns.empty()) {
    facts.remarks.push_back(
        fmt::format("{}: it has no header, so its columns are taken to be in the order of {}", path,
                    destination.columns_from));
  }
  const std::optional<RowUse> use = row_use(rows.shape.back(), destination);
  if (!use) {
    facts.remarks.push_back(
        fmt::format("{}: rows of {} do not fit the input '{}'; see --columns, --label and --window", path,
                    counted(rows.shape.back(), "number"), destination.name));
  } else if (use->sequence) {
    return in_windows(std::move(rows), *use->sequence, destination.preprocessing, std::move(facts));
  } else {
    rows.shape.resize(1);
    std::ranges::copy(use->sample_shape, std::back_inserter(rows.shape));
  }
  return array_source(std::move(rows), std::move(facts));
}

}  // namespace tqlint
