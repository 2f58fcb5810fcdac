#include <algorithm>

#include "ops/definition.h"
#include "ops/support/operands.h"
#include "ops/weighted/layer.h"

namespace tqlint::fully_connected_ops {
namespace {

constexpr WeightsInput inputs{.weights = 1, .bias = 2, .channel_axis = 0};

std::vector<Shape> shapes(const Node& node) {
  const Operand& input = node.input(0);
  const Operand& weights = node.input(1);
  require_rank(weights, 2, "weight matrix");
  const int units = weights.shape[0];
  const int depth = weights.shape[1];
  check_bias_size(node, inputs.bias, units);

  const auto& options = options_of<schema::FullyConnectedOptionsT>(node.op);
  Shape output = input.shape;
  if (options.keep_num_dims || depth == 0) {
    require<SizeMismatch>(input.rank() > 0 && input.shape.back() == depth,
                          "the weights take rows of {} values, but the input has shape {}", depth,
                          to_string(input.shape));
    output.back() = units;
  }
  if (!options.keep_num_dims) {
    // As in LiteRT, values left over after the last whole row are ignored.
    const size_t rows =
        depth == 0 ? element_count(std::span(input.shape).first(input.rank() - 1)) : input.count() / depth;
    output = {as_dimension(static_cast<int64_t>(rows)), units};
  }
  require<Unsupported>(options.weights_format == schema::FullyConnectedOptionsWeightsFormat::DEFAULT,
                       "the weights are shuffled for one processor");
  return {output};
}

void check_activation(const Node& node, FusedActivation activation) {
  using enum FusedActivation;
  if (activation == NONE || activation == RELU || activation == RELU6 || activation == RELU_N1_TO_1) {
    return;
  }
  const bool hybrid = node.input(0).type == TensorType::FLOAT32 && node.input(1).type != TensorType::FLOAT32;
  require<Unsupported>(!hybrid, "the fused activation of a hybrid layer is not one of the RELU family");
  fail<InvalidOperator>("the fused activation is not one of the RELU family");
}

Kernel prepare(const Node& node) {
  const auto& options = options_of<schema::FullyConnectedOptionsT>(node.op);
  const Operand& weights = node.input(1);
  check_activation(node, options.fused_activation_function);
  if (weights.count() == 0) {  // LiteRT then ignores the bias too.
    return [](const Call& call) { std::ranges::fill(call.outputs[0]->bytes(), std::byte{0}); };
  }
  const size_t rows = node.output().count() / weights.shape[0];
  return layer_kernel(
      node,
      {.inputs = inputs,
       .activation = options.fused_activation_function,
       .rescaling = node.rounding.dense,
       .bias_type = options.quantized_bias_type,
       .per_tensor = weights.tensor->quantization.scales.size() == 1,
       .hybrid =
           options.asymmetric_quantize_inputs ? InputQuantization::asymmetric : InputQuantization::symmetric},
      dense_geometry(as_dimension(static_cast<int64_t>(rows)), weights.shape[1], weights.shape[0]),
      {.hybrid_rows = rows});
}

int version(const Subgraph& graph, const Operator& op) {
  const auto& options = options_of<schema::FullyConnectedOptionsT>(op);
  if (input_type(graph, op) == TensorType::INT16) {
    return options.quantized_bias_type != TensorType::FLOAT32 ? 11 : 7;
  }
  if (op.inputs.size() == 2) {
    return 6;
  }
  return options.keep_num_dims ? 5 : version_by_type<4>(graph, op);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::FULLY_CONNECTED,
           .category = Category::product,
           .shapes = shapes,
           .prepare = prepare,
           .quantization = {.form = IntegerForm::rescales, .int16 = true, .weights = {inputs}},
           .version = version}};
}

}  // namespace tqlint::fully_connected_ops
