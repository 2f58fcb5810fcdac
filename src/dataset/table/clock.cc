#include "dataset/table/clock.h"

#include <algorithm>
#include <array>

#include "dataset/ascii.h"

namespace tqlint {
namespace {

/// What pandas and spreadsheets put over row numbers.
constexpr std::array<std::string_view, 3> first_column_names{"", "#", "Unnamed: 0"};

/// These mean a clock even where the rows were shuffled.
constexpr std::array<std::string_view, 4> sure_names{"timestamp", "index", "idx", "id"};

/// These may also be in the name of a feature, such as "reaction time".
constexpr std::array<std::string_view, 28> likely_words{
    "time",    "timestamp", "timestep", "datetime", "date",  "t",     "ts",
    "elapsed", "uptime",    "unixtime", "seconds",  "sec",   "ms",    "milliseconds",
    "millis",  "micros",    "epoch",    "tick",     "ticks", "index", "idx",
    "id",      "row",       "sample",   "frame",    "seq",   "step",  "counter"};

/// "seconds" and "elapsed" for "secondsElapsed (s)". A unit in brackets is left out.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  bool after_small_letter = false;
  for (const char c : name.substr(0, name.find_first_of("(["))) {
    const bool separates = std::string_view(" _-./").find(c) != std::string_view::npos;
    if (separates || (after_small_letter && c >= 'A' && c <= 'Z')) {
      words.emplace_back();
    }
    if (!separates) {
      words.back() += lowercase({c});
    }
    after_small_letter = c >= 'a' && c <= 'z';
  }
  std::erase(words, "");
  return words;
}

/// A clock may stand still for some rows, and start afresh with each recording. A lone row cannot tell.
bool may_rise(const Trend& trend) {
  constexpr size_t rises_for_a_fall = 10;
  return trend.steps == 0 || trend.up > rises_for_a_fall * trend.down;
}

/// A logger's clock may jitter, but the steps of a feature that the rows were sorted by vary far more.
bool rises_evenly(const Trend& trend) {
  return only_rises(trend) && trend.most_step <= 2 * trend.least_step;
}

}  // namespace

bool only_rises(const Trend& trend) {
  constexpr size_t fewest_steps = 20;
  return trend.steps >= fewest_steps && trend.up == trend.steps;
}

bool is_clock(size_t column, const TableLayout& layout) {
  if (!layout.numeric[column]) {
    return false;
  }
  // Whatever its name. Where the next column rises with it, or has no other beside it, the table is a
  // function's.
  if (column == 0 && layout.width() > 2 && rises_evenly(layout.trends[0]) && !only_rises(layout.trends[1])) {
    return true;
  }
  if (layout.header.cells.empty()) {
    return false;
  }
  const std::string_view name = layout.header.cell(column);
  const std::vector<std::string> words = words_of(name);
  if ((column == 0 && std::ranges::count(first_column_names, name) > 0) ||
      (words.size() == 1 && std::ranges::count(sure_names, words.front()) > 0)) {
    return true;
  }
  // "sample 1", "sample 2" and so on are the values of one row.
  const bool is_numbered = std::ranges::any_of(name.substr(0, name.find_first_of("([")), is_digit);
  return may_rise(layout.trends[column]) && !is_numbered &&
         std::ranges::find_first_of(words, likely_words) != words.end();
}

}  // namespace tqlint
