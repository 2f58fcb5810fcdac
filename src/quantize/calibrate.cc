#include "quantize/calibrate.h"

#include <deque>

#include "model/edit.h"
#include "ops/table.h"
#include "runtime/session.h"
#include "simd/statistics.h"

namespace tqlint {
namespace {

/// The ranges of one run.
class RangeObserver final : public Observer {
 public:
  explicit RangeObserver(const Model& model) : ranges(model) {}

  void on_tensor(Place tensor, const Value& value) override {
    if (value.type == TensorType::FLOAT32) {
      on_internal(tensor, value.as<const float>());
    }
  }

  void on_internal(Place tensor, std::span<const float> values) override {
    const simd::Extent extent = simd::extent_of(values.data(), values.size());
    if (extent.low <= extent.high) {
      ranges[tensor].include({extent.low, extent.high});
    }
    if (!extent.all_finite && !first_non_finite) {
      first_non_finite = tensor;
    }
  }

  PerTensor<Range> ranges;
  std::optional<Place> first_non_finite;
};

bool all_finite(std::span<const Value> values) {
  return std::ranges::all_of(values, [](const Value& value) {
    return value.type != TensorType::FLOAT32 ||
           simd::extent_of(value.as<const float>().data(), value.count()).all_finite;
  });
}

void note_non_finite(const Ranges::NonFinite& seen, std::optional<Ranges::NonFinite>& first) {
  if (!first) {
    first = seen;
  }
  ++first->sample_count;
  first->reaches_output = first->reaches_output || seen.reaches_output;
}

void calibrate_entry(const Model& model, const Samples& samples, int entry, const Workers& workers,
                     Ranges& ranges) {
  const Dataset& data = *samples.data;
  const Program program(model, samples.entry.subgraph, input_shapes(data), litert_reference_rounding);
  const std::vector<Place> places = tensor_places(model);
  std::deque<Session> sessions;
  for (int thread = 0; thread < workers.threads; ++thread) {
    sessions.emplace_back(program);
  }

  for_each_in_order(workers, "calibrating", data.size(), [&](int thread, size_t sample) -> Merge {
    RangeObserver observer(model);
    const std::vector<Value> inputs = data.sample(sample);
    const bool spoiled = !all_finite(sessions[thread].run_sample(sample, inputs, observer));
    return [&, sample, spoiled, seen = std::move(observer)] {
      for (const Place place : places) {
        ranges.tensors[place].include(seen.ranges[place]);
      }
      if (seen.first_non_finite) {
        note_non_finite({*seen.first_non_finite, entry, sample, 0, spoiled}, ranges.non_finite);
      }
    };
  });
}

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
  Ranges ranges{.tensors = PerTensor<Range>(probed)};
  for (int entry = 0; entry < std::ssize(samples); ++entry) {
    calibrate_entry(probed, samples[entry], entry, workers, ranges);
  }
  remove_probes(model, probes, ranges);
  return ranges;
}

}  // namespace tqlint
