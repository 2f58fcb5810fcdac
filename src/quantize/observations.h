#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/value.h"
#include "quantize/answers.h"
#include "quantize/ranges.h"

namespace tqlint {

/// What a scale for this range has to span, which always includes zero. 0 for an empty range.
double width_of(Range range);

/// One sample's range at one tensor.
struct SampleRange {
  Range range;
  int entry = 0;
  size_t sample = 0;
};

/// Over the samples, of a tensor's signal: the sum of its values' squares.
struct SignalSums {
  double sum = 0;
  double squares = 0;
  double cubes = 0;
  double fourth_powers = 0;

  void add(double signal);
};

/// How the samples share in one tensor's range.
struct TensorObservation {
  /// So many of the widest samples show how the extremes are spread.
  static constexpr size_t tail_size = 6;

  /// Over each half of the samples. The halves interleave, so sorted data is split evenly.
  std::array<Range, 2> halves;

  size_t samples = 0;               ///< Distinct ones, on which it is not all zeros.
  std::vector<SampleRange> widest;  ///< Some of those: the widest first, and of equals the earliest.
  SignalSums signal;
  bool is_input = false;  ///< Of an entry.

  /// `widest` holds up to `room`, and is a heap until `sort` is called.
  void add(const SampleRange& seen, bool is_copy, size_t room);
  void sort();

  std::span<const SampleRange> tail() const {
    return std::span(widest).first(std::min(tail_size, widest.size()));
  }
  Range whole() const;
};

struct OutputObservation {
  /// The furthest that any answer lies from the first, relative to the larger of the two: 0 to 2.
  double variation = 0;
  size_t classes = 0;            ///< The length of an output that is one row of floats, else 0.
  std::vector<int> predictions;  ///< For such an output, each sample's largest element.
};

struct EntryObservation {
  std::vector<size_t> hashes;  ///< Of each sample's inputs. Only their equality means anything.
  std::vector<OutputObservation> outputs;
  Answers answers{.room = size_t{16} << 20U};

  /// For each sample, the smallest of the tensors that operators gave: as many as fit 8 MiB in all. Those
  /// with few values need the most samples to measure.
  std::vector<std::map<int, Value>> small_tensors;

  const std::map<int, Value>& small_tensors_of(size_t sample) const {
    static const std::map<int, Value> none;
    return small_tensors.empty() ? none : small_tensors[sample];
  }
};

/// What calibration saw besides the ranges. But for the kept tensors, it takes a few bytes for each sample.
struct Observations {
  PerTensor<TensorObservation> tensors;
  std::vector<bool> ran;  ///< By subgraph.
  std::vector<EntryObservation> entries;
};

size_t hash_of(std::span<const Value> inputs);

/// Follows one output from sample to sample.
class OutputWatcher {
 public:
  /// `value` must own its elements.
  void add(const Value& value);
  const OutputObservation& observation() const { return observation_; }

 private:
  OutputObservation observation_;
  std::optional<Value> first_;
  double first_energy_ = 0;
};

}  // namespace tqlint
