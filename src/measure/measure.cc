#include "measure/measure.h"

#include <algorithm>

#include "measure/bench.h"
#include "measure/reals.h"

namespace tqlint {
namespace {

/// Operators that only turn constants into constants, as with float16 weights, are no layers.
std::vector<LayerMeasurement> list_layers(const Model& model) {
  std::vector<LayerMeasurement> layers;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    const Subgraph& graph = model.subgraphs[place.subgraph];
    const bool unpacks = op.code == OpCode::DEQUANTIZE || op.code == OpCode::DENSIFY;
    if (unpacks && op.input(0) != absent && graph.tensors[op.input(0)].is_constant()) {
      continue;
    }
    for (const int output : op.outputs) {
      if (is_real_valued(graph.tensors[output])) {
        layers.push_back({.op = place, .tensor = output});
      }
    }
  }
  return layers;
}

void add_errors(const PerTensor<TensorErrors>& sample, std::vector<LayerMeasurement>& layers) {
  for (LayerMeasurement& layer : layers) {
    const TensorErrors& errors = sample[{layer.op.subgraph, layer.tensor}];
    layer.accumulated += errors.accumulated;
    layer.local += errors.local;
    layer.largest_exp_sum = std::max(layer.largest_exp_sum, errors.largest_exp_sum);
  }
}

/// Adds to the layers that `total` lists, and appends each entry's outputs.
void measure_entries(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& saturation,
                     Measurements& total) {
  const bool watches_layers = !total.layers.empty();
  for (const Samples& part : samples) {
    const Workers team{part.is_stream() ? 1 : workers.threads, workers.progress};
    Bench bench(reference, quantized, part, rounding, team.threads, saturation);
    for_each_in_order(team, watches_layers ? "measuring" : "comparing outputs", part.data->size(),
                      [&](int thread, size_t sample) -> Merge {
                        return [&, sample, result = bench.run(thread, sample, watches_layers)] {
                          add_errors(result.errors, total.layers);
                          bench.add(sample, result);
                        };
                      });
    total.samples += part.data->size();
    std::ranges::move(bench.outputs(), std::back_inserter(total.outputs));
  }
}

}  // namespace

Measurements measure(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& saturation) {
  Measurements total{.layers = list_layers(quantized.model)};
  measure_entries(reference, quantized, samples, rounding, workers, saturation, total);
  return total;
}

std::vector<OutputMeasurement> measure_outputs(const Model& reference, const Quantized& quantized,
                                               std::span<const Samples> samples, Rounding rounding,
                                               const Workers& workers) {
  Measurements total;
  measure_entries(reference, quantized, samples, rounding, workers, {}, total);
  return std::move(total.outputs);
}

}  // namespace tqlint
