#include "quantize/observations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <string_view>
#include <tuple>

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

bool is_wider(const SampleRange& a, const SampleRange& b) {
  return std::tuple(-width_of(a.range), a.entry, a.sample) <
         std::tuple(-width_of(b.range), b.entry, b.sample);
}

}  // namespace

double width_of(Range range) {
  return double{std::max(range.high, 0.0F)} - std::min(range.low, 0.0F);
}

void SignalSums::add(double signal) {
  sum += signal;
  squares += signal * signal;
  cubes += signal * signal * signal;
  fourth_powers += signal * signal * signal * signal;
}

void TensorObservation::add(const SampleRange& seen, bool is_copy, size_t room) {
  // The parity of the bits takes one of each pair, and cannot fall in step with classes that take turns.
  halves[std::popcount(seen.sample) % 2].include(seen.range);
  if (is_copy || width_of(seen.range) == 0) {
    return;
  }
  ++samples;
  if (widest.size() == room) {
    if (!is_wider(seen, widest.front())) {
      return;
    }
    std::ranges::pop_heap(widest, is_wider);
    widest.pop_back();
  }
  widest.push_back(seen);
  std::ranges::push_heap(widest, is_wider);
}

void TensorObservation::sort() {
  std::ranges::sort_heap(widest, is_wider);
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
