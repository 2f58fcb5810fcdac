#include "rewrite/trained_ranges.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "model/edit.h"
#include "model/extras.h"
#include "model/fake_quantization.h"
#include "model/links.h"
#include "model/options.h"
#include "model/quantized.h"
#include "ops/support/encoding.h"
#include "ops/support/trained_grid.h"
#include "ops/table.h"
#include "rewrite/tidy.h"
#include "runtime/known_values.h"

namespace tqlint {
namespace {

/// The steps of a stored tensor, if int8 weights can have them: those must be symmetric about zero.
Quantization symmetric_steps(const Tensor& stored) {
  const int64_t middle = stored.type == TensorType::UINT8 ? 128 : 0;
  const std::vector<int64_t>& zero_points = stored.quantization.zero_points;
  if (std::ranges::count(zero_points, middle) != std::ssize(zero_points)) {
    return {};
  }
  return {.scales = stored.quantization.scales,
          .zero_points = std::vector<int64_t>(stored.quantization.scales.size()),
          .axis = stored.quantization.axis};
}

void make_trained_constant(Tensor& tensor, Shape shape, Bytes data, Quantization steps) {
  tensor.shape = std::move(shape);
  tensor.shape_signature.clear();
  tensor.has_rank = true;
  tensor.data = std::move(data);
  tensor.quantization = std::move(steps);
}

/// By hand, since LiteRT has no kernel for the narrow range that weights are trained with.
void fold_fake_quant(Subgraph& graph, const Operator& op) {
  const auto& options = options_of<schema::FakeQuantOptionsT>(op);
  require(options.num_bits >= 2 && options.num_bits <= 16 && options.min < options.max,
          "its range is empty, or it has {} bits", options.num_bits);
  const auto [steps, scale, zero] = trained_grid(options);

  const Tensor& weights = graph.tensors[op.inputs.front()];
  std::vector<float> rounded;
  for (const float weight : weights.data.as<float>().first(element_count(weights.shape))) {
    rounded.push_back((std::clamp(std::floor((weight / scale) + zero + 0.5F), 0.0F, steps) - zero) * scale);
  }
  make_trained_constant(graph.tensors[op.outputs.front()], weights.shape, Bytes::of(std::move(rounded)),
                        {.scales = {scale}, .zero_points = {0}});
}

/// Runs a QUANTIZE or DEQUANTIZE of a constant.
void fold_conversion(Model& model, Place place) {
  Subgraph& graph = model.subgraphs[place.subgraph];
  const Operator& op = model.op(place);
  KnownValues known(graph.tensors.size());
  known[op.inputs.front()] = constant_value(graph.tensors[op.inputs.front()]);
  const std::optional<Node> node = infer_output_shapes(model, place, litert_reference_rounding, known);
  if (!node) {
    return;
  }
  fold(*node, known);
  const Value value = known[op.outputs.front()].value_or(Value{});
  Tensor& output = graph.tensors[op.outputs.front()];
  make_trained_constant(
      output, value.shape, Bytes(value.owner, value.bytes()),
      op.code == OpCode::QUANTIZE ? output.quantization : symmetric_steps(graph.tensors[op.inputs.front()]));
}

/// Makes the DEQUANTIZE of a pair do the work of both.
void fuse_pair(const Subgraph& graph, const Operator& quantize, Operator& dequantize) {
  const Tensor& stored = graph.tensors[quantize.outputs.front()];
  const Bounds<float> held = real_bounds_of(stored);
  schema::FakeQuantOptionsT options;
  options.min = held.low;
  options.max = held.high;
  options.num_bits = static_cast<int>(8 * element_size(stored.type));
  dequantize.code = OpCode::FAKE_QUANT;
  dequantize.version = 1;
  dequantize.inputs = quantize.inputs;
  set_options(dequantize, options);
}

/// A grid of under 256 levels is the low end of an 8-bit one with the same step. Such a FAKE_QUANT becomes
/// that one, with a MINIMUM and a MAXIMUM to keep its range in any type. Any other operator stays as it is.
std::vector<Operator> with_wide_grid(Subgraph& graph, Operator op) {
  schema::FakeQuantOptionsT options = options_of<schema::FakeQuantOptionsT>(op);
  const bool is_coarse = options.num_bits >= 2 && options.num_bits < (options.narrow_range ? 9 : 8);
  if (op.code != OpCode::FAKE_QUANT || op.outputs.size() != 1 || !is_coarse || !(options.min < options.max)) {
    return {op};
  }
  const auto [steps, scale, zero] = trained_grid(options);
  options.min = -zero * scale;
  options.max = (255 - zero) * scale;
  options.num_bits = 8;
  options.narrow_range = false;
  set_options(op, options);

  const int output = op.outputs.front();
  const auto add_like_output = [&](std::string_view suffix) {
    const int added = add_tensor(graph, graph.tensors[output]);
    graph.tensors[added].name += suffix;
    return added;
  };
  // Each tensor on the way is rounded to the grid again, which gives it its range with no data.
  std::vector<Operator> chain;
  for (const auto& [code, name, bound] : {std::tuple(OpCode::MINIMUM, "/top", (steps - zero) * scale),
                                          std::tuple(OpCode::MAXIMUM, "/bottom", -zero * scale)}) {
    const int limit = add_like_output(name);
    make_trained_constant(graph.tensors[limit], {}, Bytes::of(std::vector{bound}), {});
    op.outputs = {add_like_output(fmt::format("{}_input", name))};
    chain.push_back(op);
    op.inputs = {add_like_output(fmt::format("{}_output", name))};
    chain.push_back(
        {.code = code, .inputs = {op.outputs.front(), limit}, .outputs = op.inputs, .origin = op.origin});
  }
  op.outputs = {output};
  chain.push_back(op);
  return chain;
}

/// Returns whether the operator is still needed.
bool unify_operator(Model& model, Place place, const Links& links) {
  Subgraph& graph = model.subgraphs[place.subgraph];
  Operator& op = graph.operators[place.index];
  const bool converts = is_a(op, Category::conversion);
  if ((!converts && op.code != OpCode::FAKE_QUANT) || op.input(0) == absent || op.outputs.size() != 1) {
    return true;
  }
  const Tensor& input = graph.tensors[op.input(0)];
  if (!input.is_constant()) {
    if (!converts || !has_quantized_operand(graph, op)) {
      return true;
    }
    // In a quantization-aware model, such a conversion is half of a pair.
    if (op.code == OpCode::DEQUANTIZE) {
      fuse_pair(graph, graph.operators[links.producer[op.input(0)]], op);
    }
    return op.code != OpCode::QUANTIZE;
  }
  require<Unsupported>(sparsity_of(input) == nullptr, "its input is sparse");
  if (converts) {
    fold_conversion(model, place);
  } else if (input.type == TensorType::FLOAT32) {
    fold_fake_quant(graph, op);
  }
  return !graph.tensors[op.outputs.front()].is_constant();
}

}  // namespace

Model unify_trained_ranges(Model model) {
  if (!is_quantization_aware(model)) {
    return model;
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    Subgraph& graph = model.subgraphs[subgraph];
    const Links links = links_of(graph);
    keep_operators(model, subgraph, [&](int op) { return unify_operator(model, {subgraph, op}, links); });
    for (Operator& op : std::exchange(graph.operators, {})) {
      std::ranges::move(with_wide_grid(graph, std::move(op)), std::back_inserter(graph.operators));
    }
  }
  return model;
}

}  // namespace tqlint
