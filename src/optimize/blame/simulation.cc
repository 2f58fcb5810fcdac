#include "optimize/blame/simulation.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "measure/reals.h"
#include "model/edit.h"
#include "model/extras.h"
#include "model/links.h"
#include "model/quantized.h"
#include "model/width.h"
#include "ops/support/stored_weights.h"
#include "ops/table.h"
#include "quantize/channels.h"

namespace tqlint {
namespace {

bool is_readable_constant(const Tensor& stored) {
  const Quantization& parameters = stored.quantization;
  const size_t scales = parameters.scales.size();
  const bool has_axis = parameters.axis >= 0 && parameters.axis < std::ssize(stored.shape) &&
                        std::cmp_equal(stored.shape[parameters.axis], scales);
  const TensorType type = stored.type;
  const bool is_integer = is_packed(type) || type == TensorType::INT8 || type == TensorType::UINT8 ||
                          type == TensorType::INT16 || type == TensorType::INT32 || type == TensorType::INT64;
  const bool has_scales = (scales == 1 || has_axis) && !parameters.zero_points.empty();
  const bool has_blocks = is_packed(type) && tensor_scales_of(stored) != nullptr;
  return is_integer && sparsity_of(stored) == nullptr && (has_scales || has_blocks);
}

bool is_rounding_of(const Tensor& stored, const Tensor& real) {
  if (real.type != TensorType::FLOAT32 || stored.is_constant() != real.is_constant()) {
    return false;
  }
  // A pointwise convolution's weights may have become a matrix.
  const bool is_matrix_of = real.shape.size() == 4 &&
                            real.shape == Shape{real.shape[0], 1, 1, real.shape[3]} &&
                            stored.shape == Shape{real.shape[0], real.shape[3]};
  return real.is_constant() ? (stored.shape == real.shape || is_matrix_of) && is_readable_constant(stored)
                            : stored.is_quantized() && is_real_valued(stored);
}

/// The constant that a tensor is, or is dequantized from. Else `absent`.
int stored_constant(const Subgraph& graph, const Links& links, int tensor) {
  const int producer = tensor == absent ? absent : links.producer[tensor];
  if (producer != absent && graph.operators[producer].code == OpCode::DEQUANTIZE) {
    tensor = graph.operators[producer].input(0);
  }
  return tensor != absent && graph.tensors[tensor].is_constant() ? tensor : absent;
}

Bytes decoded(const Subgraph& graph, const Tensor& stored) {
  if (is_packed(stored.type) || stored.type == TensorType::INT8) {
    return Bytes::of(real_weights(graph, stored));
  }
  const Quantization& parameters = stored.quantization;
  const Channels channels =
      channels_of(stored.shape, parameters.scales.size() > 1 ? parameters.axis : absent);
  std::vector<float> reals(element_count(stored.shape));
  const Value whole = constant_value(stored);
  Value run{stored.type, {static_cast<int>(channels.run)}};
  for_each_run(channels, [&](size_t channel, size_t start) {
    const int64_t zero_point = parameters.zero_points[channel % parameters.zero_points.size()];
    const float scale = parameters.scales[channel];
    run.data = whole.data + (start * element_size(stored.type));
    std::ranges::transform(integers_of(run), &reals[start], [&](int64_t integer) {
      return static_cast<float>((static_cast<double>(integer) - static_cast<double>(zero_point)) * scale);
    });
  });
  return Bytes::of(std::move(reals));
}

/// Whether all that read a constant are layers that can decode it as they pack it.
bool is_packed_by_all(const Subgraph& graph, std::span<const int> readers, int weights,
                      const Tensor& stored) {
  const auto packs = [&](int reader) {
    const Operator& op = graph.operators[reader];
    const WeightsInput* inputs = layer_inputs_of(op);
    if (inputs == nullptr || op.input(inputs->weights) != weights) {
      return false;
    }
    const int bias = op.input(inputs->bias);
    return op.input(inputs->data) != weights && (bias == absent || graph.tensors[bias].is_constant());
  };
  return (stored.type == TensorType::INT8 || is_packed(stored.type)) && tensor_scales_of(stored) == nullptr &&
         std::ranges::all_of(readers, packs);
}

/// Whether all that read a constant pick rows from it, which one scale turns back into floats.
bool is_looked_up_by_all(const Subgraph& graph, std::span<const int> readers, int table,
                         const Tensor& stored) {
  const auto looks_up = [&](int reader) {
    const Operator& op = graph.operators[reader];
    return op.input(table_input_of(op)) == table && op.outputs.size() == 1;
  };
  return (stored.type == TensorType::INT8 || stored.type == TensorType::INT16) &&
         stored.quantization.scales.size() == 1 && std::ranges::all_of(readers, looks_up);
}

/// A new tensor with the shape of `tensor`, and the type and scale of `stored`.
int add_integers(Subgraph& graph, int tensor, const Tensor& stored) {
  Tensor integers = graph.tensors[tensor];
  integers.type = stored.type;
  integers.quantization = stored.quantization;
  return add_tensor(graph, std::move(integers));
}

/// Weights and tables reach their readers as integers, since a decoded copy would double the model's memory.
/// Returns the operators that decode what is looked up, by the position of the lookup.
std::map<int, Operator> round_constant(Subgraph& graph, std::span<const int> readers, int tensor,
                                       const Subgraph& quantized, const Tensor& stored) {
  const bool packs = is_packed_by_all(graph, readers, tensor, stored);
  if (!packs && !is_looked_up_by_all(graph, readers, tensor, stored)) {
    graph.tensors[tensor].data = decoded(quantized, stored);
    return {};
  }
  std::map<int, Operator> decoders;
  const int rounded = add_tensor(graph, stored);
  for (const int reader : readers) {
    Operator& op = graph.operators[reader];
    if (packs) {
      op.inputs.resize(rounded_weights_input, absent);
      op.inputs.push_back(rounded);
    } else {
      const int rows = add_integers(graph, op.outputs.front(), stored);
      op.inputs[table_input_of(op)] = rounded;
      decoders[reader] = {
          .code = OpCode::DEQUANTIZE, .inputs = {rows}, .outputs = std::exchange(op.outputs, {rows})};
    }
  }
  return decoders;
}

void round_constants(Model& model, int subgraph, const Subgraph& quantized, const Roundings& chosen) {
  Subgraph& graph = model.subgraphs[subgraph];
  const Links links = links_of(graph);
  std::map<int, Operator> decoders;
  for (const auto& [place, stored] : chosen) {
    if (place.subgraph == subgraph) {
      decoders.merge(round_constant(graph, links.consumers[place.index], place.index, quantized, *stored));
    }
  }
  for (const auto& [lookup, decoder] : std::views::reverse(decoders)) {
    graph.operators.insert(graph.operators.begin() + lookup + 1, decoder);
  }
}

/// Appends the operators that round a new float tensor into `tensor`, and returns the new one.
int round_into(Subgraph& graph, int tensor, const Tensor& stored, Clipping clipping) {
  const int exact = add_tensor(graph, graph.tensors[tensor]);
  const int rounded = add_integers(graph, tensor, stored);
  if (clipping == Clipping::off) {
    // The same step, with room to spare on either side.
    graph.tensors[rounded].type = TensorType::INT16;
    graph.tensors[rounded].quantization.zero_points = {0};
  }
  graph.operators.push_back({.code = OpCode::QUANTIZE, .inputs = {exact}, .outputs = {rounded}});
  graph.operators.push_back({.code = OpCode::DEQUANTIZE, .inputs = {rounded}, .outputs = {tensor}});
  return exact;
}

void round_activations(Model& model, int subgraph, const Roundings& chosen, Clipping clipping) {
  Subgraph& graph = model.subgraphs[subgraph];
  const std::vector<Operator> operators = std::exchange(graph.operators, {});
  for (const int input : std::vector(graph.inputs)) {
    if (const auto found = chosen.find({subgraph, input}); found != chosen.end()) {
      replace_input(model, subgraph, input, round_into(graph, input, *found->second, clipping));
    }
  }
  for (const Operator& op : operators) {
    const size_t index = graph.operators.size();
    graph.operators.push_back(op);
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      if (const auto found = chosen.find({subgraph, op.outputs[i]}); found != chosen.end()) {
        const int exact = round_into(graph, op.outputs[i], *found->second, clipping);
        graph.operators[index].outputs[i] = exact;
      }
    }
  }
}

}  // namespace

Roundings roundings_of(const Model& reference, const Quantized& quantized) {
  Roundings roundings;
  const size_t subgraphs = std::min(reference.subgraphs.size(), quantized.model.subgraphs.size());
  for (int subgraph = 0; std::cmp_less(subgraph, subgraphs); ++subgraph) {
    const Subgraph& before = reference.subgraphs[subgraph];
    const Subgraph& after = quantized.model.subgraphs[subgraph];
    const std::vector<int>& partners = quantized.partners.of_subgraph(subgraph);
    const auto add = [&](int tensor, int partner) {
      if (tensor != absent && partner != absent &&
          is_rounding_of(after.tensors[tensor], before.tensors[partner])) {
        roundings.try_emplace({subgraph, partner}, &after.tensors[tensor]);
      }
    };
    for (const int input : after.inputs) {
      add(input, partners[input]);
    }
    const Links links = links_of(before);
    const Links own_links = links_of(after);
    for (const Operator& op : after.operators) {
      // Another tool's constants have no partners, but they stand where those of the operator's twin do.
      const int result = op.outputs.empty() ? absent : partners[op.outputs.front()];
      const int twin = result == absent ? absent : links.producer[result];
      const bool has_twin =
          twin != absent && (before.operators[twin].code == op.code || op.code == OpCode::FULLY_CONNECTED);
      for (size_t i = 0; i < op.inputs.size(); ++i) {
        if (const int input = stored_constant(after, own_links, op.inputs[i]); input != absent) {
          add(input,
              partners[input] == absent && has_twin ? before.operators[twin].input(i) : partners[input]);
        }
      }
      for (const int output : op.outputs) {
        add(output, partners[output]);
      }
    }
  }
  return roundings;
}

Quantized with_only_rounded(const Model& reference, const Model& quantized, const Roundings& roundings,
                            std::span<const Place> chosen, Clipping clipping) {
  Model model = reference;
  Roundings constants;
  Roundings activations;
  for (const Place place : chosen) {
    if (const auto found = roundings.find(place); found != roundings.end()) {
      (found->second->is_constant() ? constants : activations).insert(*found);
    }
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    if (!constants.empty() && subgraph < std::ssize(quantized.subgraphs)) {
      round_constants(model, subgraph, quantized.subgraphs[subgraph], constants);
    }
    round_activations(model, subgraph, activations, clipping);
  }

  PerTensor<int> partners(model, absent);
  for (const Place place : tensor_places(reference)) {
    partners[place] = place.index;
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    for (size_t i = 0; i < model.subgraphs[subgraph].inputs.size(); ++i) {
      partners[{subgraph, model.subgraphs[subgraph].inputs[i]}] = reference.subgraphs[subgraph].inputs[i];
    }
  }
  return {std::move(model), std::move(partners)};
}

}  // namespace tqlint
