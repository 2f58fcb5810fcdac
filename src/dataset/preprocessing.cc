#include "dataset/preprocessing.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/conventions.h"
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

const Shape& fed_shape(const Feed& feed) {
  return feed.fed_shape.value();
}

void check_values(std::string_view option, const std::vector<float>& values, const Feed& feed) {
  const Shape& shape = fed_shape(feed);
  if (values.size() != 1 && !channel_axis(shape, values.size())) {
    fail("{} has {} values, but the input '{}', of shape {}, does not have {} channels", option,
         values.size(), feed.port.name, to_string(shape), values.size());
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail("{} must be finite", option);
  }
}

void check(const Feed& feed) {
  const auto& [mean, deviation, to_bgr] = feed.normalization;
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

bool has_colours(const Feed& feed) {
  return channel_axis(fed_shape(feed), 3).has_value();
}

Normalization normalization_of(const Preset& preset, bool bgr, const Feed& feed) {
  Normalization normalization = preset.normalization;
  if (normalization.mean.size() > 1 && !has_colours(feed)) {
    fail("--normalize {} is for three colours, which the input '{}', of shape {}, does not have", preset.name,
         feed.port.name, to_string(fed_shape(feed)));
  }
  if (bgr && !normalization.to_bgr) {
    std::ranges::reverse(normalization.mean);
    std::ranges::reverse(normalization.deviation);
  }
  return normalization;
}

}  // namespace

void add_normalization(Feed& feed, const Model& model, const Entry& entry,
                       const Preprocessing& preprocessing) {
  const auto* preset = scaling_for(preprocessing.preset, model, entry, feed.port);
  const auto* mean = scaling_for(preprocessing.mean, model, entry, feed.port);
  const auto* deviation = scaling_for(preprocessing.deviation, model, entry, feed.port);
  const bool takes_reals = fed_type(model.tensor(feed.port.tensor)) == TensorType::FLOAT32;
  std::optional<Normalization> declared;
  if (preset != nullptr) {
    feed.normalization = normalization_of(*preset, preprocessing.bgr, feed);
  } else if (feed.images && takes_reals && mean == nullptr && deviation == nullptr) {
    declared = declared_normalization(model, feed.port.tensor);
    feed.normalization = declared.value_or(Normalization{});
  }
  if (mean != nullptr) {
    feed.normalization.mean = *mean;
  }
  if (deviation != nullptr) {
    feed.normalization.deviation = *deviation;
  }
  if (preprocessing.bgr && has_colours(feed)) {
    feed.normalization.to_bgr = true;
  } else if (preprocessing.bgr && entry.inputs.size() == 1) {
    fail("--bgr is for three colours, which the input '{}', of shape {}, does not have", feed.port.name,
         to_string(fed_shape(feed)));
  }
  check(feed);
  const std::vector<std::string> steps = steps_of(feed.normalization);
  std::ranges::copy(steps, std::back_inserter(feed.steps));
  if (declared && !steps.empty()) {
    feed.steps.back() += " (as the model's metadata says)";
  }
}

}  // namespace tqlint
