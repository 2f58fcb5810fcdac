#include "quantize/observations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <string_view>

#include "simd/statistics.h"

namespace tqlint {
namespace {

bool is_row_of_floats(const Value& value) {
  return value.type == TensorType::FLOAT32 && value.count() > 1 &&
         std::cmp_equal(value.shape.back(), value.count());
}

simd::ErrorSums sums_of(const Value& value, const Value& other) {
  return simd::error_sums(value.as<const float>().data(), other.as<const float>().data(), value.count());
}

}  // namespace

double width_of(Range range) {
  return double{std::max(range.high, 0.0F)} - std::min(range.low, 0.0F);
}

void TensorObservation::add(const SampleRange& seen) {
  // The parity of the bits takes one of each pair, and cannot fall in step with classes that take turns.
  halves[std::popcount(seen.sample) % 2].include(seen.range);
  const double width = width_of(seen.range);
  if (width <= width_of(widest.back().range)) {
    return;
  }
  const auto place =
      std::ranges::find_if(widest, [&](const SampleRange& other) { return width_of(other.range) < width; });
  std::shift_right(place, widest.end(), 1);
  *place = seen;
}

Range TensorObservation::whole() const {
  Range range = halves[0];
  range.include(halves[1]);
  return range;
}

size_t hash_of(std::span<const Value> inputs) {
  size_t hash = 0;
  for (const Value& input : inputs) {
    const std::string_view bytes(reinterpret_cast<const char*>(input.data), input.bytes().size());
    hash = std::rotl(hash, 1) ^ std::hash<std::string_view>{}(bytes);
  }
  return hash;
}

void OutputWatcher::add(const Value& value) {
  const bool is_float = value.type == TensorType::FLOAT32;
  if (!first_) {
    first_ = value;
    first_energy_ = is_float ? sums_of(value, value).signal : 0;
    observation_.classes = is_row_of_floats(value) ? value.count() : 0;
  }

  double distance = 0;
  if (value.shape != first_->shape) {
    distance = 1;
    observation_.classes = 0;
    observation_.predictions.clear();
  } else if (!is_float) {
    distance = std::ranges::equal(value.bytes(), first_->bytes()) ? 0 : 1;
  } else if (const simd::ErrorSums sums = sums_of(value, *first_); sums.noise != 0) {
    distance = std::sqrt(sums.noise / std::max(sums.signal, first_energy_));
  }
  observation_.variation = std::max(observation_.variation, std::isfinite(distance) ? distance : 1);

  if (observation_.classes > 0) {
    const std::span<const float> scores = value.as<const float>();
    observation_.predictions.push_back(static_cast<int>(std::ranges::max_element(scores) - scores.begin()));
  }
}

}  // namespace tqlint
