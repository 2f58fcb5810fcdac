#include "dataset/preprocessing.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/feeder.h"

namespace tqlint {
namespace {

/// Like `value_for`, but a value with no name leaves token ids and masks alone where some input takes reals.
template <class T>
const T* scaling_for(const std::vector<Named<T>>& values, const Model& model, const Entry& entry,
                     const Port& port) {
  const auto takes_reals = [&](const Port& input) {
    return fed_type(model.tensor(input.tensor)) == TensorType::FLOAT32;
  };
  const auto names_it = [&](const Named<T>& value) {
    return !value.name.empty() && names_port(value.name, model, entry, port);
  };
  const bool exempt = !takes_reals(port) && std::ranges::any_of(entry.inputs, takes_reals);
  return exempt && std::ranges::none_of(values, names_it) ? nullptr : value_for(values, model, entry, port);
}

void check_values(std::string_view option, const std::vector<float>& values, const Feed& feed) {
  const Shape& shape = feed.fed_shape.value();
  if (values.size() != 1 && !channel_axis(shape, values.size())) {
    fail("{} has {} values, but the input '{}', of shape {}, does not have {} channels", option,
         values.size(), feed.port.name, to_string(shape), values.size());
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail("{} must be finite", option);
  }
}

void check(const Feed& feed) {
  const auto& [mean, deviation] = feed.normalization;
  check_values("--mean", mean, feed);
  check_values("--std", deviation, feed);
  if (mean.size() > 1 && deviation.size() > 1 && mean.size() != deviation.size()) {
    fail("--mean has {} values and --std has {}; give each one value, or one for each channel", mean.size(),
         deviation.size());
  }
  if (std::ranges::count(deviation, 0) > 0) {
    fail("--std cannot be 0: the model sees (x - mean) / std");
  }
}

}  // namespace

void add_normalization(Feed& feed, bool /*images*/, const Model& model, const Entry& entry,
                       const Preprocessing& preprocessing) {
  if (const auto* mean = scaling_for(preprocessing.mean, model, entry, feed.port)) {
    feed.normalization.mean = *mean;
  }
  if (const auto* deviation = scaling_for(preprocessing.deviation, model, entry, feed.port)) {
    feed.normalization.deviation = *deviation;
  }
  check(feed);
  std::ranges::move(steps_of(feed.normalization), std::back_inserter(feed.steps));
}

}  // namespace tqlint
