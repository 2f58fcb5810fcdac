// SVDF: each filter turns the input into one feature, remembers its last values and weighs them over time.
// A unit is the sum of `rank` filters.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/recurrent/activation.h"
#include "ops/recurrent/fixed_point.h"
#include "ops/recurrent/linear.h"
#include "ops/recurrent/pass.h"
#include "ops/support/checked_multiplier.h"
#include "ops/support/operands.h"

namespace tqlint::svdf_ops {
namespace {

constexpr int feature_weights = 1;
constexpr int time_weights = 2;
constexpr int bias_input = 3;
constexpr int state_input = 4;
constexpr std::array parameters{feature_weights, time_weights, bias_input};

const schema::SVDFOptionsT& svdf_options(const Operator& op) {
  return options_of<schema::SVDFOptionsT>(op);
}

std::vector<Shape> svdf_shapes(const Node& node) {
  require_rank(node.input(0), 2, "input");
  require_rank(node.input(time_weights), 2, "matrix of time weights");
  const int batch = node.input(0).shape.front();
  const int filters = node.input(time_weights).shape.front();
  const int memory = node.input(time_weights).shape.back();
  const int rank = svdf_options(node.op).rank;
  require(rank > 0 && filters % rank == 0, "its {} filters do not divide into units of rank {}", filters,
          rank);
  require_shape(node, feature_weights, {filters, node.input(0).shape.back()}, "feature weights");
  if (node.has_input(bias_input)) {
    require_shape(node, bias_input, {filters / rank}, "bias");
  }
  require_state(node, state_input, batch, as_dimension(int64_t{filters} * memory), "state");
  return {{batch, filters / rank}};
}

struct Sizes {
  size_t features;  ///< One for each filter and member of the batch.
  size_t units;
  size_t memory;
  size_t span;  ///< The remembered values that make up one unit.
};

Sizes sizes_of(const Node& node) {
  const Operand& weights = node.input(time_weights);
  require<Unsupported>(weights.count() > 0, "it has no filters or no memory");
  const size_t memory = weights.shape.back();
  return {.features = node.input(state_input).count() / memory,
          .units = static_cast<size_t>(node.output().shape.back()),
          .memory = memory,
          .span = memory * svdf_options(node.op).rank};
}

/// Drops the oldest value of one filter's memory to make room for the newest.
template <class T>
void remember(std::span<T> state, size_t filter, size_t memory, T newest) {
  const std::span<T> values = state.subspan(filter * memory, memory);
  std::shift_left(values.begin(), values.end(), 1);
  values.back() = newest;
}

/// One element of the output, before its bias.
template <class Sum, class T>
Sum weigh(std::span<T> state, std::span<const T> weights, size_t element, const Sizes& sizes) {
  const std::span<T> values = state.subspan(element * sizes.span, sizes.span);
  return std::inner_product(values.begin(), values.end(), &weights[element % sizes.units * sizes.span],
                            Sum{0});
}

Kernel prepare_float(const Node& node) {
  require_types(node, std::array{0, state_input}, TensorType::FLOAT32);
  const auto& options = svdf_options(node.op);
  return [sizes = sizes_of(node),
          filters =
              std::make_shared<const Linear>(node.input(feature_weights), options.asymmetric_quantize_inputs),
          weights = reals_of(node, time_weights), bias = reals_of(node, bias_input),
          activation = options.fused_activation_function,
          state_tensor = node.op.inputs[state_input]](const Call& call) {
    const std::span<float> state = state_in<float>(call, state_input);
    const std::span<float> features = call.scratch<float>(sizes.features);
    fill_rows(features, {});
    Workspace workspace(call.host);
    filters->add_product(call.in<float>(0), features, workspace);
    for (size_t i = 0; i < features.size(); ++i) {
      remember(state, i, sizes.memory, features[i]);
    }
    call.host.show_internal(state_tensor, features);
    const std::span<float> output = call.out<float>();
    fill_rows(output, bias);
    for (size_t i = 0; i < output.size(); ++i) {
      output[i] += weigh<float, float>(state, weights, i, sizes);
    }
    apply_activation(activation, output);
  };
}

Kernel prepare_int8(const Node& node) {
  require_types(node, std::array{0, feature_weights}, TensorType::INT8);
  require_types(node, std::array{time_weights, state_input}, TensorType::INT16);
  require_types(node, std::array{bias_input}, TensorType::INT32);
  require(svdf_options(node.op).fused_activation_function == FusedActivation::RELU,
          "an int8 SVDF must have a fused RELU");
  const Rescaling rescaling = node.rounding.other;
  const float state_scale = node.input(state_input).affine().scale;
  const Affine affine = node.output().affine();
  const Multiplier to_output =
      checked_multiplier(state_scale * node.input(time_weights).affine().scale / affine.scale);
  const auto filters = std::make_shared<const IntegerLinear>(node.input(feature_weights), nullptr,
                                                             node.input(0).affine(), state_scale, rescaling);
  const auto bias =
      node.has_input(bias_input) ? node.input(bias_input).as<int32_t>() : std::span<const int32_t>();
  return [=, sizes = sizes_of(node), weights = node.input(time_weights).as<int16_t>()](const Call& call) {
    const std::span<int16_t> state = state_in<int16_t>(call, state_input);
    const std::span<int32_t> features = call.scratch<int32_t>(sizes.features);
    Workspace workspace(call.host);
    filters->multiply(call.in<int8_t>(0), features, workspace);
    for (size_t i = 0; i < features.size(); ++i) {
      remember(state, i, sizes.memory, saturated<int16_t>(features[i]));
    }
    const std::span<int8_t> output = call.out<int8_t>();
    for (size_t i = 0; i < output.size(); ++i) {
      const int64_t sum =
          weigh<int64_t>(state, weights, i, sizes) + (bias.empty() ? 0 : bias[i % sizes.units]);
      const int64_t steps = rescale(static_cast<int32_t>(sum), to_output, rescaling);
      output[i] = saturated<int8_t>(steps + affine.zero_point);
    }
  };
}

Kernel prepare_svdf(const Node& node) {
  switch (node.output().type) {
    case TensorType::FLOAT32:
      return prepare_float(node);
    case TensorType::INT8:
      return prepare_int8(node);
    default:
      unsupported_types(node);
  }
}

std::optional<std::string> int8_obstacle(const Subgraph& graph, const Operator& op,
                                         TensorType /*activations*/) {
  if (svdf_options(op).fused_activation_function != FusedActivation::RELU) {
    return "its activation is not RELU, the only one that LiteRT's int8 kernel takes";
  }
  return operand_obstacle(graph, op, parameters);
}

QuantizationTraits svdf_traits() {
  // With 16 bits of state, 10 for the weights leave the 32-bit sum room for 128 full-scale terms.
  const WeightsInput over_time{.weights = time_weights, .data = state_input, .bias = bias_input, .bits = 10};
  return {.form = IntegerForm::rescales,
          .weights = {{.weights = feature_weights}, over_time},
          .obstacle = int8_obstacle,
          .remark = "The int8 kernel insists on a fused RELU but leaves it to the output's range to apply.",
          .output = {ScaleDemand::Kind::non_negative},
          .states = {{state_input, TensorType::INT16, {ScaleDemand::Kind::symmetric}}}};
}

}  // namespace

// The weights count as shape inputs so that they are known when the kernel is prepared, which packs them.
std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::SVDF,
           .shapes = svdf_shapes,
           .shape_inputs = {parameters.begin(), parameters.end()},
           .prepare = prepare_svdf,
           .dependence = Dependence::state,
           .quantization = svdf_traits(),
           .version = version_by_type<3>}};
}

}  // namespace tqlint::svdf_ops
