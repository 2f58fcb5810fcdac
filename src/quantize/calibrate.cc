#include "quantize/calibrate.h"

#include <deque>
#include <ranges>
#include <set>

#include "model/edit.h"
#include "ops/table.h"
#include "quantize/observations.h"
#include "rewrite/mask_constant.h"
#include "rewrite/pad_constant.h"
#include "runtime/session.h"
#include "simd/statistics.h"

namespace tqlint {
namespace {

constexpr size_t most_small_tensor_bytes = size_t{8} << 20U;

/// Of each input, where bad data shows most, and of all other tensors together.
constexpr size_t most_sample_ranges = size_t{1} << 17U;

/// As many as take at most `room` bytes. Of equals the later come first, since their noise varies more.
std::set<Place> smallest_tensors_in(const Program& program, size_t room) {
  const int subgraph = program.subgraph();
  std::multimap<size_t, int> by_size;
  for (const Operator& op : std::views::reverse(program.model().subgraphs[subgraph].operators)) {
    for (const int output : op.outputs) {
      const std::optional<Value>& known = program.schedule(subgraph).known[output];
      if (known && element_size(known->type) > 0) {
        by_size.emplace(bytes_to_keep(*known), output);
      }
    }
  }
  std::set<Place> tensors;
  for (const auto& [bytes, tensor] : by_size) {
    if (bytes <= room) {
      room -= bytes;
      tensors.insert({subgraph, tensor});
    }
  }
  return tensors;
}

/// The tensors that carry a mask to its softmax, or padding to its max pool, where minus infinity is meant.
std::set<Place> masked_tensors(const Model& model) {
  std::set<Place> masked;
  for (const MaskConstant& mask : find_mask_constants(model)) {
    for (const int carrier : mask.carriers) {
      masked.insert({mask.softmax.subgraph, carrier});
    }
  }
  for (const PadConstant& pad : find_pad_constants(model)) {
    if (pad.only_loses_maxima) {
      masked.insert({pad.pad.subgraph, model.op(pad.pad).outputs.front()});
    }
  }
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    if (only_moves(op) && !op.outputs.empty() && masked.contains({place.subgraph, op.input(0)})) {
      masked.insert({place.subgraph, op.outputs.front()});
    }
  }
  return masked;
}

/// The ranges of one run.
class RangeObserver final : public Observer {
 public:
  RangeObserver(const Model& model, const std::set<Place>& masked, const std::set<Place>& to_keep)
      : ranges(model), signals(model), ran(model.subgraphs.size()), masked_(&masked), to_keep_(&to_keep) {}

  void on_tensor(Place tensor, const Value& value) override {
    ran[tensor.subgraph] = true;
    if (to_keep_->contains(tensor)) {
      kept[tensor.index] = clone(value);
    }
    if (value.type == TensorType::FLOAT32) {
      on_internal(tensor, value.as<const float>());
    }
  }

  void on_internal(Place tensor, std::span<const float> values) override {
    const simd::Extent extent = simd::extent_of(values.data(), values.size());
    if (extent.low <= extent.high) {
      ranges[tensor].include({extent.low, extent.high});
    }
    signals[tensor] += extent.squares;
    if (!extent.all_finite && !first_non_finite && !masked_->contains(tensor)) {
      first_non_finite = tensor;
    }
  }

  PerTensor<Range> ranges;
  PerTensor<double> signals;
  std::vector<bool> ran;  ///< By subgraph.
  std::optional<Place> first_non_finite;
  std::map<int, Value> kept;

 private:
  const std::set<Place>* masked_;
  const std::set<Place>* to_keep_;
};

bool all_finite(std::span<const Value> values) {
  return std::ranges::all_of(values, [](const Value& value) {
    return value.type != TensorType::FLOAT32 ||
           simd::extent_of(value.as<const float>().data(), value.count()).all_finite;
  });
}

/// State that is fed back is the model's doing, and no part of the data.
bool is_data_finite(const Dataset& data, std::span<const Value> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!data.feeds()[i].carried && !all_finite(inputs.subspan(i, 1))) {
      return false;
    }
  }
  return true;
}

void note_non_finite(const Ranges::NonFinite& seen, std::optional<Ranges::NonFinite>& first) {
  if (!first) {
    first = seen;
  }
  ++first->sample_count;
  first->reaches_output = first->reaches_output || seen.reaches_output;
}

/// Copies that outlive the session's next run. A variant has no elements to copy.
std::vector<Value> copies_of(std::vector<Value> values) {
  for (Value& value : values) {
    value = element_size(value.type) > 0 ? clone(value) : make_value(TensorType::BOOL, {0});
  }
  return values;
}

class Calibration {
 public:
  Calibration(const Model& model, const Workers& workers)
      : model_(model),
        workers_(workers),
        places_(tensor_places(model)),
        widest_room_(std::max(most_sample_ranges / (places_.size() + 1), TensorObservation::tail_size)),
        masked_(masked_tensors(model)),
        ranges_{.tensors = PerTensor<Range>(model)},
        observations_{.tensors = PerTensor<TensorObservation>(model),
                      .ran = std::vector<bool>(model.subgraphs.size())} {}

  void run_entry(const Samples& samples, int entry) {
    const Dataset& data = *samples.data;
    const Program program(model_, samples.entry.subgraph, input_shapes(data), litert_reference_rounding);
    std::deque<Session> sessions;
    const Workers team{samples.is_stream() ? 1 : workers_.threads, workers_.progress};
    for (int thread = 0; thread < team.threads; ++thread) {
      sessions.emplace_back(program);
    }
    for (const int input : model_.subgraphs[samples.entry.subgraph].inputs) {
      observations_.tensors[{samples.entry.subgraph, input}].is_input = true;
    }
    EntryObservation& observed = observations_.entries.emplace_back();
    std::vector<OutputWatcher> watchers(samples.entry.outputs.size());
    std::set<size_t> distinct;
    const std::set<Place> small_tensors =
        smallest_tensors_in(program, most_small_tensor_bytes / std::max<size_t>(data.size(), 1));

    for_each_in_order(team, "calibrating", data.size(), [&](int thread, size_t sample) -> Merge {
      RangeObserver observer(model_, masked_, small_tensors);
      const std::vector<Value> inputs = data.sample(sample);
      std::vector<Value> answers =
          copies_of(sessions[thread].run_sample(sample, inputs, observer, samples.step_of(sample) > 0));
      const bool has_bad_data = observer.first_non_finite && !is_data_finite(data, inputs);
      return [&, sample, has_bad_data, hash = hash_of(inputs), outputs = std::move(answers),
              seen = std::move(observer)] {
        // The state of a stream may be in variables, which the inputs do not show.
        add_ranges(seen, entry, sample, !samples.is_stream() && !distinct.insert(hash).second);
        if (seen.first_non_finite) {
          note_non_finite({*seen.first_non_finite, entry, sample, 0, !all_finite(outputs)},
                          has_bad_data ? ranges_.non_finite_data : ranges_.non_finite);
        }
        observed.hashes.push_back(hash);
        for (size_t i = 0; i < watchers.size(); ++i) {
          watchers[i].add(outputs[i]);
        }
        observed.answers.add(sample, outputs);
        if (!seen.kept.empty()) {
          observed.small_tensors.push_back(seen.kept);
        }
      };
    });
    for (const OutputWatcher& watcher : watchers) {
      observed.outputs.push_back(watcher.observation());
    }
  }

  Ranges finish() && {
    for (const Place place : places_) {
      observations_.tensors[place].sort();
    }
    ranges_.observations = std::make_shared<const Observations>(std::move(observations_));
    return std::move(ranges_);
  }

 private:
  void add_ranges(const RangeObserver& seen, int entry, size_t sample, bool is_copy) {
    for (const Place place : places_) {
      if (const Range range = seen.ranges[place]; !range.empty()) {
        ranges_.tensors[place].include(range);
        TensorObservation& observed = observations_.tensors[place];
        observed.add({range, entry, sample}, is_copy, observed.is_input ? most_sample_ranges : widest_room_);
        observed.signal.add(seen.signals[place]);
      }
    }
    for (size_t subgraph = 0; subgraph < seen.ran.size(); ++subgraph) {
      observations_.ran[subgraph] = observations_.ran[subgraph] || seen.ran[subgraph];
    }
  }

  const Model& model_;
  const Workers& workers_;
  std::vector<Place> places_;
  size_t widest_room_;  // For each tensor but an input.
  std::set<Place> masked_;
  Ranges ranges_;
  Observations observations_;
};

/// Gives each operator the intermediates that its integer kernel has, for the float kernel to show values in.
std::map<Place, Intermediate> add_probes(Model& model) {
  std::map<Place, Intermediate> probes;
  for (const Place place : operator_places(model)) {
    Subgraph& graph = model.subgraphs[place.subgraph];
    Operator& op = graph.operators[place.index];
    const QuantizationTraits traits = definition_of(op).quantization.refined_for(op);
    if (traits.intermediates.empty() || op.outputs.empty()) {
      continue;
    }
    op.intermediates.clear();
    for (const InternalTensor& intermediate : traits.intermediates) {
      op.intermediates.push_back(add_tensor(graph, {}));
      probes[{place.subgraph, op.intermediates.back()}] = {{place.subgraph, op.outputs.front()},
                                                           intermediate.position};
    }
  }
  return probes;
}

/// Turns the ranges of a model with probes into those of the model without.
void remove_probes(const Model& model, const std::map<Place, Intermediate>& probes, Ranges& ranges) {
  for (const auto& [probe, intermediate] : probes) {
    if (!ranges.tensors[probe].empty()) {
      ranges.intermediates[intermediate] = ranges.tensors[probe];
    }
    if (ranges.non_finite && ranges.non_finite->tensor == probe) {
      ranges.non_finite->tensor = intermediate.output;
    }
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    ranges.tensors.of_subgraph(subgraph).resize(model.subgraphs[subgraph].tensors.size());
  }
}

}  // namespace

Ranges calibrate(const Model& model, std::span<const Samples> samples, const Workers& workers) {
  Model probed = model;
  const std::map<Place, Intermediate> probes = add_probes(probed);
  Calibration calibration(probed, workers);
  for (int entry = 0; entry < std::ssize(samples); ++entry) {
    calibration.run_entry(samples[entry], entry);
  }
  Ranges ranges = std::move(calibration).finish();
  remove_probes(model, probes, ranges);
  return ranges;
}

}  // namespace tqlint
