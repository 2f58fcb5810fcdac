#include "dataset/normalization.h"

#include <algorithm>

#include <fmt/format.h>

namespace tqlint {
namespace {

bool all_are(const std::vector<float>& values, float wanted) {
  return std::ranges::all_of(values, [&](float value) { return value == wanted; });
}

}  // namespace

std::optional<size_t> channel_axis(const Shape& shape, size_t channels) {
  const auto holds = [&](size_t axis) { return static_cast<size_t>(shape[axis]) == channels; };
  if (!shape.empty() && holds(shape.size() - 1)) {
    return shape.size() - 1;
  }
  if (shape.size() >= 3 && holds(1)) {
    return 1;
  }
  if (shape.size() == 3 && holds(0)) {  // an image with no batch axis
    return 0;
  }
  return std::nullopt;
}

void normalize(std::span<float> sample, const Shape& shape, const Normalization& normalization) {
  if (normalization == Normalization{}) {
    return;
  }
  const auto& [means, deviations] = normalization;
  const size_t channels = std::max(means.size(), deviations.size());
  const size_t first_inner_axis = channels == 1 ? 0 : channel_axis(shape, channels).value() + 1;
  const size_t run = element_count(std::span(shape).subspan(first_inner_axis));
  for (size_t channel = 0; channel < channels; ++channel) {
    const float mean = means[channel % means.size()];
    const float deviation = deviations[channel % deviations.size()];
    for (size_t start = channel * run; start < sample.size(); start += channels * run) {
      for (float& x : sample.subspan(start, run)) {
        x = (x - mean) / deviation;
      }
    }
  }
}

std::vector<std::string> steps_of(const Normalization& normalization) {
  std::vector<std::string> steps;
  if (!all_are(normalization.mean, 0)) {
    steps.push_back(fmt::format("subtract {}", fmt::join(normalization.mean, ", ")));
  }
  if (!all_are(normalization.deviation, 1)) {
    steps.push_back(fmt::format("divide by {}", fmt::join(normalization.deviation, ", ")));
  }
  return steps;
}

}  // namespace tqlint
