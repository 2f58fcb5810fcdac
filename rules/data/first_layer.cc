#include "rules/data/first_layer.h"

#include <algorithm>
#include <cmath>

#include "dataset/spread.h"
#include "ops/support/fused_activation.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"
#include "rewrite/graph_view.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

constexpr size_t lstm_cell_weights = 3;
constexpr size_t lstm_cell_bias = 14;

constexpr size_t most_rows = 500;  // Of one sample.
constexpr double fewest_rows = 4;

double root_mean_square(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) {
    sum += value * value;
  }
  return values.empty() ? 0 : std::sqrt(sum / static_cast<double>(values.size()));
}

bool is_layer(const Subgraph& graph, const Operator& op) {
  const bool is_weighted = layer_inputs_of(op) != nullptr && layer_inputs_of(op)->data == 0;
  const bool is_lstm = op.code == OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM;
  return (is_weighted || is_lstm) &&
         !constant_floats(graph, op.input(is_lstm ? lstm_cell_weights : 1)).empty();
}

/// The constant of an addition, subtraction, multiplication or division that is linear in its other operand.
std::span<const float> constant_operand(const Subgraph& graph, const Operator& op) {
  const bool commutes = op.code == OpCode::ADD || op.code == OpCode::MUL;
  if (!is_a(op, Category::arithmetic)) {
    return {};
  }
  const std::span<const float> second = constant_floats(graph, op.input(1));
  return second.empty() && commutes ? constant_floats(graph, op.input(0)) : second;
}

/// The size of a constant that is added to a layer's output before anything else is done with it, as a
/// transformer's position embedding is. It is as good a yardstick as a bias.
double added_constant(const Subgraph& graph, int layer) {
  const GraphView view(graph);
  int op = view.sole_reader(view.output(layer));
  while (op != absent && (only_moves(view.op(op)) || view.op(op).code == OpCode::CONCATENATION)) {
    op = view.sole_reader(view.output(op));
  }
  const bool adds = op != absent && view.op(op).code == OpCode::ADD && !has_fused_activation(view.op(layer));
  return adds ? root_mean_square(constant_operand(graph, view.op(op))) : 0;
}

/// Makes the operator give its sums. An LSTM becomes the dense layer from its input to its cell.
void expose_sums(Operator& op) {
  if (op.code == OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM) {
    op = {.code = OpCode::FULLY_CONNECTED,
          .inputs = {op.input(0), op.input(lstm_cell_weights), op.input(lstm_cell_bias)},
          .outputs = op.outputs};
  }
  set_fused_activation(op, FusedActivation::NONE);
}

/// Whether a position of a convolution's output is so near the edge that padding may show in it.
bool is_at_edge(const Shape& shape, size_t row) {
  const auto is_near_end = [](size_t at, size_t size) {
    const size_t margin = size < 4 ? 0 : (size + 7) / 8;
    return at < margin || at >= size - margin;
  };
  return shape.size() == 4 &&
         (is_near_end(row % shape[2], shape[2]) || is_near_end(row / shape[2] % shape[1], shape[1]));
}

/// The mean and the variance of each channel, which lie along the last axis.
class ChannelMoments {
 public:
  void add(const Value& value) {
    const size_t channels = value.count() == 0 || value.shape.empty() ? 0 : value.shape.back();
    if (channels == 0) {
      return;
    }
    sums_.resize(channels);
    squares_.resize(channels);
    const size_t rows = value.count() / channels;
    const size_t taken = std::min(rows, most_rows);
    for (size_t i = 0; i < taken; ++i) {
      const size_t position = spread_index(i, taken, rows);
      if (is_at_edge(value.shape, position)) {
        continue;
      }
      const std::span row = value.as<const float>().subspan(position * channels, channels);
      for (size_t channel = 0; channel < channels; ++channel) {
        sums_[channel] += row[channel];
        squares_[channel] += double{row[channel]} * row[channel];
      }
      ++rows_;
    }
  }

  std::optional<LayerResponse> response(double bias) const {
    if (rows_ < fewest_rows) {
      return std::nullopt;
    }
    double variances = 0;
    double squared_means = 0;
    for (size_t channel = 0; channel < sums_.size(); ++channel) {
      const double mean = sums_[channel] / rows_;
      variances += std::max(squares_[channel] / rows_ - mean * mean, 0.0);
      squared_means += mean * mean;
    }
    const auto channels = static_cast<double>(sums_.size());
    return LayerResponse{std::sqrt(variances / channels), std::sqrt(squared_means / channels), bias};
  }

  std::vector<double> means() const {
    std::vector<double> means = sums_;
    std::ranges::for_each(means, [&](double& sum) { sum /= std::max(rows_, 1.0); });
    return means;
  }

 private:
  std::vector<double> sums_;
  std::vector<double> squares_;
  double rows_ = 0;
};

}  // namespace

InputPath input_path_of(const Model& model, Place input) {
  const Subgraph& graph = model.subgraphs[input.subgraph];
  std::vector<bool> is_on_path(graph.tensors.size());
  is_on_path[input.index] = true;
  const auto carries_input = [&](int tensor) { return tensor != absent && is_on_path[tensor]; };

  InputPath path;
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    if (carries_input(op.input(0)) && is_layer(graph, op)) {
      path.layer = {input.subgraph, index};
      break;
    }
    const std::span<const float> constant = constant_operand(graph, op);
    if (std::ranges::none_of(op.inputs, carries_input) || (constant.empty() && !shares_scale(op))) {
      continue;
    }
    for (const int output : op.outputs) {
      is_on_path[output] = graph.tensors[output].type == TensorType::FLOAT32;
    }
    if (!path.rescale.exists() && (op.code == OpCode::MUL || op.code == OpCode::DIV)) {
      path.rescale = {input.subgraph, index};
      path.factor = op.code == OpCode::MUL ? root_mean_square(constant) : 1 / root_mean_square(constant);
    }
  }
  return path;
}

FirstLayer::FirstLayer(Model model, Place layer, std::span<const Shape> input_shapes) {
  Subgraph& graph = model.subgraphs[layer.subgraph];
  const double added = added_constant(graph, layer.index);
  graph.operators.resize(layer.index + 1);
  Operator& op = graph.operators.back();
  expose_sums(op);
  graph.outputs = op.outputs;
  bias_ = std::hypot(root_mean_square(constant_floats(graph, op.input(2))), added);
  program_ = std::make_shared<const Program>(std::move(model), layer.subgraph, input_shapes,
                                             litert_reference_rounding);
}

std::optional<LayerResponse> FirstLayer::response_to(std::span<const std::vector<Value>> samples) const {
  Session session(*program_);
  ChannelMoments moments;
  for (const std::vector<Value>& inputs : samples) {
    moments.add(session.run(inputs).front());
  }
  return moments.response(bias_);
}

std::vector<double> FirstLayer::channel_means_for(std::span<const Value> inputs) const {
  ChannelMoments moments;
  moments.add(Session(*program_).run(inputs).front());
  return moments.means();
}

}  // namespace tqlint
