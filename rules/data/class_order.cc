#include "rules/data/class_order.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/shell.h"
#include "base/text.h"

namespace tqlint {
namespace {

constexpr size_t fewest_for_each_class = 5;

/// A cell of the confusion matrix.
struct Cell {
  size_t count = 0;
  int label = 0;
  int choice = 0;
};

/// The label for each of the model's classes. The fullest cells come first, and of equal ones the diagonal.
std::vector<int> assignment_of(const std::map<std::pair<int, int>, size_t>& confusion, size_t classes) {
  std::vector<Cell> cells;
  for (const auto& [pair, count] : confusion) {
    cells.push_back({count, pair.first, pair.second});
  }
  for (int label = 0; label < static_cast<int>(classes); ++label) {
    cells.push_back({0, label, label});
  }
  std::ranges::stable_sort(cells, std::greater{},
                           [](const Cell& cell) { return std::pair(cell.count, cell.label == cell.choice); });
  std::vector<int> labels(classes, absent);
  std::vector<bool> is_placed(classes);
  for (const Cell& cell : cells) {
    if (labels[cell.choice] == absent && !is_placed[cell.label]) {
      labels[cell.choice] = cell.label;
      is_placed[cell.label] = true;
    }
  }
  for (int label = 0; label < static_cast<int>(classes); ++label) {
    if (!is_placed[label]) {
      *std::ranges::find(labels, absent) = label;
    }
  }
  return labels;
}

}  // namespace

std::optional<ClassOrder> better_class_order(const CalibratedEntry& entry, const OutputObservation& output) {
  const Dataset& data = *entry.samples.data;
  const std::vector<int>& predictions = output.predictions;
  const size_t classes = output.classes;
  const Classes* known = data.classes();
  std::map<std::pair<int, int>, size_t> confusion;
  std::set<int> used;
  const auto is_class = [&](int number) { return number >= 0 && static_cast<size_t>(number) < classes; };
  for (size_t sample = 0; sample < predictions.size(); ++sample) {
    const int label = data.label(sample).value_or(absent);
    if (!is_class(label) || !is_class(predictions[sample])) {
      return std::nullopt;
    }
    ++confusion[{label, predictions[sample]}];
    used.insert(label);
  }
  if (known == nullptr || used.size() < 2 || predictions.size() < fewest_for_each_class * used.size()) {
    return std::nullopt;
  }
  const std::vector<int> labels = assignment_of(confusion, classes);
  const FloatTrial reordered = trial_of(entry, [&](int choice) { return labels[choice]; });
  if (!reordered.beats(trial_of(entry))) {
    return std::nullopt;
  }
  ClassOrder order{.accuracy = reordered.accuracy()};
  order.only_swaps = std::ranges::all_of(used, [&](int label) { return used.contains(labels[label]); });
  for (const int label : labels) {
    const bool has_name = known->by_name && known->names.size() == classes;
    order.names.push_back(has_name ? known->names[label] : std::to_string(label + known->first_number));
  }
  return order;
}

std::string classes_advice(const ClassOrder& order) {
  const auto has_comma = [](const std::string& name) { return name.find(',') != std::string::npos; };
  std::vector<std::string> names;
  std::ranges::transform(order.names, std::back_inserter(names), printable);
  if (std::ranges::any_of(names, has_comma)) {
    return fmt::format("Give --classes a file of these lines:\n  {}", fmt::join(names, "\n  "));
  }
  return fmt::format("Give the model's order:\n  --classes {}",
                     for_shell(fmt::format("{}", fmt::join(names, ","))));
}

}  // namespace tqlint
