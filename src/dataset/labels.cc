#include "dataset/labels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dataset/table/numbers.h"

namespace tqlint {
namespace {

std::optional<int> class_of(const std::vector<long double>& row) {
  if (row.size() == 1) {
    const long double number = row.front();
    const bool whole =
        number >= 0 && number <= std::numeric_limits<int>::max() && number == std::floor(number);
    return whole ? std::optional(static_cast<int>(number)) : std::nullopt;
  }
  const auto hot = std::ranges::find(row, 1);
  if (hot == row.end() || std::ranges::count(row, 0) + 1 != std::ssize(row)) {
    return std::nullopt;
  }
  return static_cast<int>(hot - row.begin());
}

}  // namespace

Labels labels_in(const Array& array, std::string origin) {
  Labels labels{std::move(origin)};
  const size_t width = array.row_bytes() / array.type.size;
  if (array.rows() == 0 || (width != 1 && width != static_cast<size_t>(array.shape.back()))) {
    return labels;
  }
  if (width > 1) {
    labels.class_count = width;
  }
  std::vector<long double> row(width);
  for (size_t i = 0; i < array.rows(); ++i) {
    convert(array.row(i), row);
    const std::optional<int> found = class_of(row);
    if (!found) {
      return {labels.origin};
    }
    labels.classes.push_back(*found);
  }
  return labels;
}

void LabelCollector::add(std::string_view text) {
  auto found = ids_.find(text);
  if (found == ids_.end()) {
    found = ids_.emplace(text, static_cast<int>(ids_.size())).first;
  }
  rows_.push_back(found->second);
}

void LabelCollector::add(const Labels& labels) {
  for (const int label : labels.classes) {
    add(labels.names.empty() ? std::to_string(label) : labels.names[label]);
  }
}

Labels LabelCollector::labels(std::string origin) const {
  Labels labels{std::move(origin)};
  const bool numbered = std::ranges::all_of(ids_, [](const auto& entry) { return is_number(entry.first); });
  std::vector<int> class_by_id(ids_.size());
  for (const auto& [text, id] : ids_) {
    if (!numbered) {
      class_by_id[id] = static_cast<int>(labels.names.size());
      labels.names.push_back(text);
      labels.class_count = ids_.size();
      continue;
    }
    const char mark = text.find(',') == std::string::npos ? '.' : ',';
    const std::optional<int> number = class_of({parse_number(text, mark).value_or(-1)});
    if (!number) {
      return labels;
    }
    class_by_id[id] = *number;
  }
  std::ranges::transform(rows_, std::back_inserter(labels.classes), [&](int id) { return class_by_id[id]; });
  return labels;
}

}  // namespace tqlint
