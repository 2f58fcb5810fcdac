#include "quantize/outliers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

namespace tqlint {
namespace {

constexpr double outlier_stretch = 8;  // Three of the eight bits.

/// From the widest sample down, the last outlier is eight times as wide as the sample that comes an eighth of
/// them later. Its neighbour would not do, since glitches come in all sizes.
std::optional<Outliers> outliers_at(Place tensor, const Observations& seen, double most_samples) {
  const std::span<const SampleRange> widest = seen.tensors[tensor].widest;
  if (widest.empty()) {
    return std::nullopt;
  }
  const auto share_of = [](size_t count, double share) {
    return static_cast<size_t>(std::lround(share * static_cast<double>(count)));
  };
  const size_t all = seen.entries[widest.front().entry].hashes.size();
  const size_t distinct = seen.tensors[tensor].samples;
  const size_t eighth = share_of(distinct, few_samples);
  // Copies of an idle sample make the others few, but do not make them outliers.
  const size_t most = std::min(share_of(all, most_samples), share_of(distinct, std::max(most_samples, 0.5)));
  const auto usual_after = [&](size_t rank) {
    return widest[std::min(rank + eighth, widest.size() - 1)].range;
  };
  const auto stands_out = [&](size_t rank) {
    return width_of(widest[rank].range) >= outlier_stretch * width_of(usual_after(rank));
  };
  for (size_t count = std::min(widest.size() - 1, most); count > 0; --count) {
    if (stands_out(count - 1) && !stands_out(count)) {
      return Outliers{.tensor = tensor,
                      .samples = {widest.begin(), widest.begin() + static_cast<ptrdiff_t>(count)},
                      .usual = usual_after(count - 1),
                      .are_few = count <= share_of(all, few_samples),
                      .stand_apart = width_of(widest[count - 1].range) >=
                                     outlier_stretch * width_of(widest[count].range)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Outliers> find_outliers(const Observations& seen, std::span<const Place> tensors,
                                    OutlierLimits limits) {
  std::vector<Outliers> found;
  std::map<std::pair<int, size_t>, size_t> stretched;  // By entry and sample.
  for (const Place tensor : tensors) {
    if (tensor.index >= std::ssize(seen.tensors.of_subgraph(tensor.subgraph))) {
      continue;
    }
    if (const auto outliers = outliers_at(tensor, seen, limits.most_samples)) {
      found.push_back(*outliers);
      for (const SampleRange& one : outliers->samples) {
        ++stretched[{one.entry, one.sample}];
      }
    }
  }
  const auto is_local = [&](const SampleRange& one) {
    return static_cast<double>(stretched[{one.entry, one.sample}]) <
           limits.least_tensors * static_cast<double>(tensors.size());
  };
  for (Outliers& outliers : found) {
    if (!seen.tensors[outliers.tensor].is_input) {
      std::erase_if(outliers.samples, is_local);
    }
  }
  std::erase_if(found, [](const Outliers& outliers) { return outliers.samples.empty(); });
  for (Outliers& outliers : found) {
    outliers.stretched = stretched[{outliers.samples.front().entry, outliers.samples.front().sample}];
  }
  return found;
}

std::vector<Outliers> find_outliers(const Observations& seen, OutlierLimits limits) {
  std::map<int, std::vector<Place>> by_entry;
  for (int subgraph = 0; subgraph < std::ssize(seen.ran); ++subgraph) {
    for (int index = 0; const TensorObservation& tensor : seen.tensors.of_subgraph(subgraph)) {
      if (!tensor.widest.empty()) {
        by_entry[tensor.widest.front().entry].push_back({subgraph, index});
      }
      ++index;
    }
  }
  std::vector<Outliers> found;
  for (const auto& [entry, tensors] : by_entry) {
    std::ranges::move(find_outliers(seen, tensors, limits), std::back_inserter(found));
  }
  return found;
}

std::set<size_t> outlier_samples(std::span<const Outliers> found, const Observations& seen, int entry,
                                 bool is_stream) {
  const std::vector<size_t>& hashes = seen.entries[entry].hashes;
  std::set<size_t> samples;
  std::set<size_t> their_hashes;
  for (const Outliers& outliers : found) {
    for (const SampleRange& one : outliers.samples) {
      if (one.entry == entry) {
        samples.insert(one.sample);
        their_hashes.insert(hashes[one.sample]);
      }
    }
  }
  for (size_t sample = 0; sample < hashes.size() && !is_stream; ++sample) {
    if (their_hashes.contains(hashes[sample])) {
      samples.insert(sample);
    }
  }
  return samples;
}

}  // namespace tqlint
