#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "dataset/dataset.h"

namespace tqlint {

struct Usage;  // measure/usage.h

/// One entry of a model with its data.
struct Samples {
  Entry entry;
  std::shared_ptr<const Dataset> data;

  /// The first sample of each recording, if the model keeps state from one sample to the next. Else empty.
  std::vector<size_t> recordings;

  /// For an extracted subgraph, what its tail reads of each sample besides the model's outputs. May be null.
  std::shared_ptr<const Dataset> bypass;
  std::shared_ptr<const Usage> usage;  ///< May be null.

  /// Steps of a stream that run, since the later ones need their state, but count in no figure.
  std::set<size_t> uncounted;

  bool is_stream() const { return !recordings.empty(); }

  /// How many samples of its recording come before this one; 0 where each sample stands alone.
  size_t step_of(size_t sample) const;
};

inline bool are_usable(std::span<const Samples> set) {
  return std::ranges::all_of(set, [](const Samples& samples) { return samples.data->usable(); });
}

/// Of those that count, over all the entries.
size_t sample_count(std::span<const Samples> set);

/// At most `count` of the samples: spread over them or, since a stream must not be broken, its first.
Samples fewer(Samples samples, size_t count);

/// The samples with these indices, which rise. In a stream, a recording starts anew after each gap.
Samples selected(Samples samples, const std::vector<size_t>& indices);

/// The other samples. A stream is not broken: these become its `uncounted` steps.
Samples without(Samples samples, const std::set<size_t>& indices);

/// The shape in which each input is fed. The dataset must be usable.
std::vector<Shape> input_shapes(const Dataset& data);

}  // namespace tqlint
