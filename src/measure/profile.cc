#include "measure/profile.h"

#include <array>
#include <bit>
#include <cmath>
#include <deque>
#include <numeric>

#include "measure/in_memory.h"
#include "measure/outputs.h"
#include "measure/usage.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr size_t most_channels = 4096;

/// A float's exponent and the first two bits of its fraction number its bin.
constexpr unsigned bin_shift = 21;
constexpr size_t bin_count = 1024;

/// Trials take one sample in so many, which keeps them to a part of the job's time, raised or lowered to give
/// between the fewest and the most activations.
constexpr size_t one_sample_in = 16;
constexpr size_t fewest_activations = size_t{16} << 20U;
constexpr size_t most_activations = size_t{64} << 20U;
constexpr size_t fewest_samples = 4;
constexpr size_t most_samples = 256;

size_t bin_of(float value) {
  return std::bit_cast<uint32_t>(std::abs(value)) >> bin_shift;
}

/// Leaves out zeros, and what is not finite.
void count_magnitudes(std::span<const float> values, std::vector<size_t>& bins) {
  // Neighbours often share a bin, and with one histogram each would wait for the count before it.
  constexpr size_t copies = 8;
  std::array<std::array<uint32_t, copies>, bin_count> counts{};
  uint32_t zeros = 0;
  size_t start = 0;
  for (; start + copies <= values.size(); start += copies) {
#pragma GCC unroll 8
    for (size_t copy = 0; copy < copies; ++copy) {
      ++counts[bin_of(values[start + copy])][copy];
    }
  }
  for (const float value : values.subspan(start)) {
    ++counts[bin_of(value)].front();
  }
  for (const float value : values) {
    zeros += value == 0 ? 1 : 0;
  }
  for (size_t bin = 0; bin < bin_of(infinity); ++bin) {
    bins[bin] += std::reduce(counts[bin].begin(), counts[bin].end());
  }
  bins.front() -= zeros;
}

std::vector<Range> channel_ranges(std::span<const float> values, size_t channels) {
  std::vector<float> lows(channels, infinity);
  std::vector<float> highs(channels, -infinity);
  for (size_t start = 0; start < values.size(); start += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float value = values[start + channel];
      const float finite_or_nan = value + (value - value);  // NOLINT(misc-redundant-expression)
      lows[channel] = finite_or_nan < lows[channel] ? finite_or_nan : lows[channel];
      highs[channel] = finite_or_nan > highs[channel] ? finite_or_nan : highs[channel];
    }
  }
  std::vector<Range> ranges(channels);
  std::ranges::transform(lows, highs, ranges.begin(), [](float low, float high) { return Range{low, high}; });
  return ranges;
}

class Profiler final : public Observer {
 public:
  explicit Profiler(const Program& program) : session(program), tensors(program.model()) {}

  void on_tensor(Place tensor, const Value& value) override {
    if (value.type == TensorType::FLOAT32) {
      tensors[tensor].add(value.as<const float>(), value.shape.empty() ? 1 : value.shape.back());
    }
  }

  Session session;
  PerTensor<TensorProfile> tensors;
};

/// In one run. Only a model whose shapes or steps depend on the data has to be run to tell.
size_t activation_count(const Program& program, const Dataset& data) {
  struct Counter final : Observer {
    void on_tensor(Place /*tensor*/, const Value& value) override { count += value.count(); }
    size_t count = 0;
  } counter;
  const Schedule& schedule = program.schedule(program.subgraph());
  if (std::ranges::count(schedule.steps, Schedule::Timing::late, &Schedule::Step::timing) > 0) {
    Session(program).run_sample(0, data.sample(0), counter);
    return counter.count;
  }
  size_t count = 0;
  for (const Operator& op : program.model().subgraphs[program.subgraph()].operators) {
    for (const int output : op.outputs) {
      count += schedule.known[output].value_or(Value{}).count();
    }
  }
  return count;
}

size_t affordable_samples(const Program& program, const Dataset& data) {
  const size_t each = activation_count(program, data) + 1;
  const size_t share =
      std::clamp(data.size() / one_sample_in, fewest_activations / each, most_activations / each);
  // On all the samples the trials' figures are the report's, which is worth up to twice the work.
  const size_t count = data.size() <= 2 * share ? data.size() : share;
  return std::min(data.size(), std::clamp(count, fewest_samples, most_samples));
}

}  // namespace

void TensorProfile::add(std::span<const float> values, size_t row) {
  if (values.empty()) {
    return;
  }
  magnitudes_.resize(bin_count);
  count_magnitudes(values, magnitudes_);
  is_whole_ =
      is_whole_ && std::ranges::all_of(values, [](float x) { return std::isnan(x) || x == std::trunc(x); });
  is_ragged_ = is_ragged_ || row > most_channels;
  add_channels(row == 1 || row > most_channels ? std::vector{range_of(values)} : channel_ranges(values, row));
}

void TensorProfile::add(const TensorProfile& other) {
  if (other.channels_.empty()) {
    return;
  }
  magnitudes_.resize(bin_count);
  std::ranges::transform(magnitudes_, other.magnitudes_, magnitudes_.begin(), std::plus());
  is_whole_ = is_whole_ && other.is_whole_;
  is_ragged_ = is_ragged_ || other.is_ragged_;
  add_channels(other.channels_);
}

void TensorProfile::add_channels(std::span<const Range> channels) {
  is_ragged_ = is_ragged_ || (!channels_.empty() && channels_.size() != channels.size());
  channels_.resize(std::max(channels_.size(), channels.size()));
  for (size_t i = 0; i < channels.size(); ++i) {
    channels_[i].include(channels[i]);
    range_.include(channels[i]);
  }
}

double TensorProfile::share_below(float magnitude) const {
  const std::span<const size_t> lower =
      std::span(magnitudes_).first(std::min(bin_of(magnitude), magnitudes_.size()));
  return std::accumulate(lower.begin(), lower.end(), 0.0) /
         std::max(std::accumulate(magnitudes_.begin(), magnitudes_.end(), 0.0), 1.0);
}

float TensorProfile::magnitude_holding(double share) const {
  double wanted = share * std::accumulate(magnitudes_.begin(), magnitudes_.end(), 0.0);
  uint32_t bin = 0;
  for (; bin < magnitudes_.size() && wanted > 0; ++bin) {
    wanted -= static_cast<double>(magnitudes_[bin]);
  }
  return std::bit_cast<float>(bin << bin_shift);
}

Profile profile_of(const Model& model, std::span<const Samples> samples, const Workers& workers) {
  Profile profile{.tensors = PerTensor<TensorProfile>(model)};
  for (const Samples& part : samples) {
    const Program program(model, part.entry.subgraph, input_shapes(*part.data), litert_reference_rounding);
    Samples& few =
        profile.samples.emplace_back(without_metric(fewer(part, affordable_samples(program, *part.data))));
    few.data = kept_in_memory(few.data);
    const Workers team{few.is_stream() ? 1 : workers.threads, workers.progress};

    // Counts and extremes come out the same in any order, so each thread keeps its own.
    std::deque<Profiler> profilers;
    for (int thread = 0; thread < team.threads; ++thread) {
      profilers.emplace_back(program);
    }
    Answers& answers = profile.answers.emplace_back();
    for_each_in_order(team, "diagnosing", few.data->size(), [&](int thread, size_t sample) -> Merge {
      Profiler& profiler = profilers[thread];
      const std::vector<Value> inputs = few.data->sample(sample);
      std::vector<Value> outputs =
          answers_of(model.subgraphs[part.entry.subgraph],
                     profiler.session.run_sample(sample, inputs, profiler, few.step_of(sample) > 0));
      return [&, sample, outputs = std::move(outputs)] { answers.add(sample, outputs); };
    });
    for (const Profiler& profiler : profilers) {
      for (const Place place : tensor_places(model)) {
        profile.tensors[place].add(profiler.tensors[place]);
      }
    }
  }
  return profile;
}

}  // namespace tqlint
