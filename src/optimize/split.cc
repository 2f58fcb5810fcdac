#include "optimize/split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "dataset/spread.h"
#include "optimize/near_copies.h"
#include "quantize/observations.h"

namespace tqlint {
namespace {

constexpr double held_out_share = 1.0 / 4;
constexpr double validation_share = 1.0 / 3;  // Of the tuning samples.

/// A figure from a handful of samples is mostly chance, so a larger share is held out to come to this many.
constexpr size_t enough_held_out = 12;
constexpr double largest_held_out_share = 2.0 / 5;

/// A stream with fewer recordings than this has each divided into as many segments.
constexpr size_t fewest_segments = 4;

/// Overlapping windows are divided into this many stretches of time, which share data only at their ends.
constexpr size_t stretches_of_windows = 8;

using Indices = std::vector<size_t>;
using Hashes = std::vector<size_t>;  // By sample.
using HashSet = std::set<size_t>;

/// For the hash of each sample that was seen, that of the sample which it is a near copy of, or its own.
using Originals = std::map<size_t, size_t>;

/// A step of a stream is the same as another only if the steps before it are too: silence recurs anywhere.
/// Other samples get the hash of their original, which `copies` finds, if it is given, for those that are
/// new.
Hashes hashes_of(const Samples& samples, const Workers& workers, Originals& originals, NearCopies* copies) {
  constexpr size_t odd_multiplier = 0x9E3779B1;
  Hashes hashes;
  for_each_in_order(workers, "splitting samples", samples.data->size(), [&](int, size_t sample) -> Merge {
    const std::vector<Value> inputs = samples.data->sample(sample);
    std::vector<float> excerpt = copies != nullptr ? excerpt_of(inputs) : std::vector<float>();
    return [&, sample, hash = hash_of(inputs), excerpt = std::move(excerpt)] {
      if (samples.is_stream()) {
        hashes.push_back(samples.step_of(sample) > 0 ? (hashes.back() * odd_multiplier) + hash : hash);
        return;
      }
      const auto [known, is_new] = originals.emplace(hash, hash);
      if (is_new && copies != nullptr) {
        known->second = copies->original_of(excerpt, hash);
      }
      hashes.push_back(known->second);
    };
  });
  return hashes;
}

/// The hashes of samples that stay together: a lone sample, a recording, or a stretch of one in time.
using Segment = std::span<const size_t>;

/// Copies are listed once.
std::vector<Segment> segments_in_pieces(const Samples& samples, const Hashes& hashes, size_t pieces) {
  std::vector<Segment> segments;
  HashSet ends;
  size_t start = 0;
  for (size_t end = 1; end <= hashes.size(); ++end) {
    if (end < hashes.size() && samples.step_of(end) > 0) {
      continue;
    }
    for (size_t piece = 0; piece < pieces; ++piece) {
      const size_t first = start + ((end - start) * piece / pieces);
      const size_t last = start + ((end - start) * (piece + 1) / pieces);
      if (first < last && ends.insert(hashes[last - 1]).second) {
        segments.push_back(Segment(hashes).subspan(first, last - first));
      }
    }
    start = end;
  }
  return segments;
}

std::vector<Segment> segments_of(Samples samples, const Hashes& hashes, bool overlap) {
  if (overlap && !samples.is_stream()) {
    samples.recordings = {0};
    return segments_in_pieces(samples, hashes, stretches_of_windows);
  }
  std::vector<Segment> whole = segments_in_pieces(samples, hashes, 1);
  return whole.size() < fewest_segments ? segments_in_pieces(samples, hashes, fewest_segments) : whole;
}

HashSet hashes_in(std::span<const Segment> segments) {
  HashSet hashes;
  for (const Segment segment : segments) {
    hashes.insert(segment.begin(), segment.end());
  }
  return hashes;
}

size_t share_of(size_t total, double share) {
  return std::max(fewest_in_part, static_cast<size_t>(std::lround(share * static_cast<double>(total))));
}

/// Takes segments of about `count` samples in all out of `segments`, spread over them, and returns them.
std::vector<Segment> take(std::vector<Segment>& segments, size_t count) {
  const size_t total = hashes_in(segments).size();
  if (count == 0 || total == 0) {
    return {};
  }
  const size_t nearest = ((count * segments.size()) + (total / 2)) / total;
  const size_t chosen = std::clamp<size_t>(nearest, 1, segments.size());
  std::vector<Segment> taken;
  for (size_t i = 0; i < chosen; ++i) {
    taken.push_back(std::exchange(segments[spread_index(i, chosen, segments.size())], {}));
  }
  std::erase_if(segments, [](Segment segment) { return segment.empty(); });
  return taken;
}

/// Of the segments that would be measured too, gives up as many as the held-out samples lack of their share.
void hold_out(std::vector<Segment>& segments, const Hashes& measured) {
  const HashSet wanted(measured.begin(), measured.end());
  const HashSet given = hashes_in(segments);
  const auto is_wanted = [&](size_t hash) { return wanted.contains(hash); };
  const size_t only_measured = wanted.size() - std::ranges::count_if(given, is_wanted);
  const size_t total = given.size() + only_measured;
  const auto most = static_cast<size_t>(largest_held_out_share * static_cast<double>(total));
  const size_t share = std::max(share_of(total, held_out_share), std::min(most, enough_held_out));

  // Recordings that merely begin alike are not the same.
  std::vector<Segment> shared;
  std::ranges::copy_if(segments, std::back_inserter(shared), [&](Segment segment) {
    return 2 * std::ranges::count_if(segment, is_wanted) >= std::ssize(segment);
  });
  HashSet ends;
  for (const Segment segment : take(shared, share - std::min(share, only_measured))) {
    ends.insert(segment.back());
  }
  std::erase_if(segments, [&](Segment segment) { return ends.contains(segment.back()); });
}

template <class Predicate>
Indices indices_where(const Hashes& hashes, Predicate is_chosen) {
  Indices indices;
  for (size_t sample = 0; sample < hashes.size(); ++sample) {
    if (is_chosen(hashes[sample])) {
      indices.push_back(sample);
    }
  }
  return indices;
}

/// Adds one entry to the split, unless it has too few samples. `measured` may be null.
bool add_entry(const Samples& calibration, const Samples* measured, const Workers& workers, bool overlap,
               Split& split) {
  Originals originals;
  const auto copies =
      overlap || calibration.is_stream() ? nullptr : std::make_unique<NearCopies>(*calibration.data);
  const Hashes hashes = hashes_of(calibration, workers, originals, copies.get());
  Hashes measured_hashes;
  if (measured != nullptr) {
    measured_hashes =
        measured->data == calibration.data ? hashes : hashes_of(*measured, workers, originals, nullptr);
  }
  std::vector<Segment> segments = segments_of(calibration, hashes, overlap);
  hold_out(segments, measured_hashes);
  const HashSet tuning = hashes_in(segments);
  take(segments, share_of(tuning.size(), validation_share));
  const HashSet fitting = hashes_in(segments);

  const auto is_tuning = [&](size_t hash) { return tuning.contains(hash); };
  const auto is_fitting = [&](size_t hash) { return fitting.contains(hash); };
  const auto is_validation = [&](size_t hash) { return is_tuning(hash) && !is_fitting(hash); };
  const Indices held_out = indices_where(measured_hashes, std::not_fn(is_tuning));
  if (std::min(fitting.size(), tuning.size() - fitting.size()) < fewest_in_part ||
      (measured != nullptr && held_out.empty())) {
    return false;
  }
  split.tuning.push_back(selected(calibration, indices_where(hashes, is_tuning)));
  split.fitting.push_back(selected(calibration, indices_where(hashes, is_fitting)));
  split.validation.push_back(selected(calibration, indices_where(hashes, is_validation)));
  if (measured != nullptr) {
    split.held_out.push_back(selected(*measured, held_out));
  }
  return true;
}

}  // namespace

std::optional<Split> split_samples(std::span<const Samples> calibration, std::span<const Samples> measured,
                                   const Workers& workers, bool overlap) {
  Split split;
  for (size_t entry = 0; entry < calibration.size(); ++entry) {
    if (!add_entry(calibration[entry], measured.empty() ? nullptr : &measured[entry], workers, overlap,
                   split)) {
      return std::nullopt;
    }
  }
  return split;
}

}  // namespace tqlint
