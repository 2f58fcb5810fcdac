#include "board/sample_choice.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "board/mistakes.h"
#include "board/spread.h"
#include "dataset/spread.h"

namespace tqlint {
namespace {

constexpr size_t most_candidates = 128;

/// Of each output. A mask has too many to keep for every candidate.
constexpr size_t most_values = 4096;

struct Candidate {
  size_t sample = 0;
  std::set<size_t> mistakes;                 ///< The ways of storing that give other inputs.
  std::vector<std::vector<double>> outputs;  ///< As stored.
  std::vector<double> shares;  ///< All of them, from 0 for an output's lowest to 1 for its highest.
};

std::set<size_t> mistakes_shown(const Model& model, const TestVectors& vectors) {
  std::set<size_t> shown;
  for (size_t port = 0; port < vectors.entry.inputs.size(); ++port) {
    const Place input = vectors.entry.inputs[port].tensor;
    const std::vector<double> sound = numbers_of(vectors.stored, port);
    const double tolerance = input_tolerance * step_of(model, input, sound);
    const auto is_near = [&](double left, double right) { return std::abs(left - right) <= tolerance; };
    for (size_t way = 0; way < all_input_conversions().size(); ++way) {
      const Value stored = stored_by(all_input_conversions()[way], false, model.tensor(input),
                                     vectors.reals.front()[port], vectors.normalizations[port]);
      if (!std::ranges::equal(sound, numbers_of(stored), is_near)) {
        shown.insert(way);
      }
    }
  }
  return shown;
}

std::vector<double> thinned(const std::vector<double>& numbers) {
  const size_t count = std::min(numbers.size(), most_values);
  std::vector<double> kept(count);
  for (size_t i = 0; i < count; ++i) {
    const double number = numbers[i * numbers.size() / count];
    kept[i] = std::isfinite(number) ? number : 0;
  }
  return kept;
}

/// The limits are those that were seen, since a float output saturates too and its type does not say where.
void add_shares(size_t output, std::vector<Candidate>& candidates) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const Candidate& candidate : candidates) {
    for (const double number : candidate.outputs[output]) {
      low = std::min(low, number);
      high = std::max(high, number);
    }
  }
  for (Candidate& candidate : candidates) {
    for (const double number : candidate.outputs[output]) {
      candidate.shares.push_back(high > low ? (number - low) / (high - low) : 0);
    }
  }
}

/// How far the outputs are from saturation. Even with none, samples still rank by how they differ.
double headroom_of(const Candidate& candidate) {
  double headroom = 1.0 / 255;
  for (const double share : candidate.shares) {
    headroom += std::min(share, 1 - share);
  }
  return headroom;
}

double distance_between(const Candidate& one, const Candidate& other) {
  double squares = 0;
  for (size_t i = 0; i < std::min(one.shares.size(), other.shares.size()); ++i) {
    squares += std::pow(one.shares[i] - other.shares[i], 2);
  }
  return squares;
}

/// What a candidate adds to those that are chosen: mistakes that none of them shows count first.
std::pair<size_t, double> merit_of(const Candidate& candidate, std::span<const Candidate> chosen) {
  std::set<size_t> mistakes = candidate.mistakes;
  std::optional<double> nearest;
  for (const Candidate& other : chosen) {
    std::erase_if(mistakes, [&](size_t mistake) { return other.mistakes.contains(mistake); });
    const double distance = distance_between(candidate, other);
    nearest = std::min(nearest.value_or(distance), distance);
  }
  return {mistakes.size(), headroom_of(candidate) * nearest.value_or(1)};
}

}  // namespace

std::vector<size_t> choose_test_samples(const Model& reference, const Quantized& quantized,
                                        const Samples& samples, size_t count, Rounding rounding,
                                        const Workers& workers) {
  const Simulator simulator(quantized.model, first_samples(reference, quantized, samples, 1), rounding);
  const SampleIndices spread{std::min(samples.data->size(), most_candidates), samples.data->size()};
  std::vector<Candidate> candidates(spread.count);
  for_each_item(workers, "choosing samples", candidates.size(), [&](int /*thread*/, size_t item) {
    Candidate& candidate = candidates[item];
    candidate.sample = spread[item];
    const TestVectors vectors = test_vectors_of(reference, quantized, samples, {&candidate.sample, 1});
    candidate.mistakes = mistakes_shown(quantized.model, vectors);
    const ValuesBySample outputs = simulator.outputs_for(vectors.stored);
    for (const Value& output : outputs.front()) {
      candidate.outputs.push_back(thinned(numbers_of(output)));
    }
  });
  for (size_t output = 0; output < candidates.front().outputs.size(); ++output) {
    add_shares(output, candidates);
  }

  std::vector<Candidate> chosen;
  std::vector<size_t> numbers;
  while (chosen.size() < count && !candidates.empty()) {
    const auto best = std::ranges::max_element(
        candidates, {}, [&](const Candidate& candidate) { return merit_of(candidate, chosen); });
    numbers.push_back(best->sample);
    chosen.push_back(std::move(*best));
    candidates.erase(best);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace tqlint
