#include <algorithm>
#include <optional>

#include "model/options.h"
#include "rewrite/accelerator/spellings.h"
#include "rewrite/accelerator/steps.h"
#include "target/operation.h"

namespace tqlint::spelling {
namespace {

/// Each group becomes two operators.
constexpr int max_groups = 64;

/// The layer's bias, or zeros if it has none. Nothing if it is computed.
std::optional<std::vector<float>> bias_of(const Editor& edit, int op, size_t channels) {
  const std::span<const float> bias = edit.floats(edit.input(op, 2));
  if (edit.input(op, 2) == absent) {
    return std::vector<float>(channels);
  }
  return bias.size() == channels ? std::optional(std::vector(bias.begin(), bias.end())) : std::nullopt;
}

int add_share(Editor& edit, std::span<const float> values, int share, const Shape& shape,
              std::string_view role) {
  const std::span<const float> part = values.subspan(share * element_count(shape), element_count(shape));
  return edit.add_floats({part.begin(), part.end()}, shape, role);
}

template <class Options>
bool even_out(Editor& edit, int op) {
  Options options = options_of<Options>(edit.op(op));
  const Shape& filter = edit.tensor(edit.input(op, 1)).shape;
  if (options.dilation_h_factor == options.dilation_w_factor || (filter[1] > 1 && filter[2] > 1)) {
    return false;
  }
  const int dilation = filter[1] > 1 ? options.dilation_h_factor : options.dilation_w_factor;
  options.dilation_h_factor = options.dilation_w_factor = dilation;
  set_options(edit.change(op), options);
  return true;
}

}  // namespace

bool dense_by_convolution(Editor& edit, int op) {
  const auto& dense = options_of<schema::FullyConnectedOptionsT>(edit.op(op));
  const Tensor& weights = edit.tensor(edit.input(op, 1));
  const int channels = weights.shape.front();
  const std::optional<std::vector<float>> bias = bias_of(edit, op, channels);
  if (edit.floats(edit.input(op, 1)).empty() || !bias ||
      dense.weights_format != schema::FullyConnectedOptionsWeightsFormat::DEFAULT) {
    return false;
  }
  // An image keeps its shape; anything else becomes one row of pixels.
  const int depth = weights.shape.back();
  Shape shape = edit.tensor(edit.input(op)).shape;
  if (shape.size() != 4 || shape.front() != 1 || shape.back() != depth) {
    shape = {1, 1, static_cast<int>(element_count(shape)) / depth, depth};
  }
  edit.replace(op);
  const int pixels = add_reshape(edit, edit.input(op), shape);
  shape.back() = channels;
  const int result = edit.add_activation(TensorType::FLOAT32, shape, "pixels");
  const int filter = edit.add_constant(TensorType::FLOAT32, {channels, 1, 1, depth}, weights.data, "filter");
  schema::Conv2DOptionsT options;
  options.padding = schema::Padding::VALID;
  options.stride_h = options.stride_w = 1;
  options.fused_activation_function = dense.fused_activation_function;
  set_options(
      edit.add(OpCode::CONV_2D, {pixels, filter, edit.add_floats(*bias, {channels}, "bias")}, {result}),
      options);
  finish(edit, op, result);
  return true;
}

bool groups_apart(Editor& edit, int op) {
  const std::span<const float> weights = edit.floats(edit.input(op, 1));
  Shape filter = edit.tensor(edit.input(op, 1)).shape;
  const int groups = edit.tensor(edit.input(op)).shape.back() / filter.back();
  const std::optional<std::vector<float>> bias = bias_of(edit, op, filter.front());
  if (groups < 2 || groups > max_groups || weights.empty() || !bias) {
    return false;
  }
  Shape shape = edit.tensor(edit.output(op)).shape;
  shape.back() = filter.front() /= groups;
  edit.replace(op);
  std::vector<int> parts;
  for (int group = 0; group < groups; ++group) {
    Operator convolution = edit.op(op);
    convolution.version = 1;
    convolution.inputs = {add_slice_along(edit, edit.input(op), 3, group * filter.back(), filter.back()),
                          add_share(edit, weights, group, filter, "filter"),
                          add_share(edit, *bias, group, {filter.front()}, "bias")};
    parts.push_back(edit.add_activation(TensorType::FLOAT32, shape, "group"));
    convolution.outputs = {parts.back()};
    edit.add(std::move(convolution));
  }
  add_join(edit, parts, 3, edit.output(op));
  return true;
}

bool padding_apart(Editor& edit, int op) {
  schema::Conv2DOptionsT options = options_of<schema::Conv2DOptionsT>(edit.op(op));
  if (options.padding != schema::Padding::SAME || options.dilation_h_factor != 1 ||
      options.dilation_w_factor != 1) {
    return false;
  }
  const Shape& filter = edit.tensor(edit.input(op, 1)).shape;
  const Shape& output = edit.tensor(edit.output(op)).shape;
  Shape shape = edit.tensor(edit.input(op)).shape;
  std::vector<int> pads(8);
  for (const size_t axis : {1U, 2U}) {
    const int stride = axis == 1 ? options.stride_h : options.stride_w;
    const int total = std::max((output[axis] - 1) * stride + filter[axis] - shape[axis], 0);
    pads[2 * axis] = total / 2;
    pads[2 * axis + 1] = total - total / 2;
    shape[axis] += total;
  }
  edit.replace(op);
  const int padded = edit.add_activation(TensorType::FLOAT32, shape, "padded");
  edit.add(OpCode::PAD,
           {edit.input(op), edit.add_constant(TensorType::INT32, {4, 2}, Bytes::of(pads), "pads")}, {padded});
  Operator& convolution = edit.add(edit.op(op));
  convolution.inputs.front() = padded;
  options.padding = schema::Padding::VALID;
  set_options(convolution, options);
  return true;
}

bool even_dilation(Editor& edit, int op) {
  return edit.op(op).code == OpCode::CONV_2D ? even_out<schema::Conv2DOptionsT>(edit, op)
                                             : even_out<schema::DepthwiseConv2DOptionsT>(edit, op);
}

bool mean_of_one_axis(Editor& edit, int op) {
  const std::vector<int> axes = Operation(edit.graph(), edit.op(op)).axes(1);
  if (axes.empty() || axes.back() - axes.front() + 1 != std::ssize(axes)) {
    return false;
  }
  const std::span<const int> shape = edit.tensor(edit.input(op)).shape;
  const auto outer = static_cast<int>(element_count(shape.first(axes.front())));
  const auto reduced = static_cast<int>(element_count(shape.subspan(axes.front(), axes.size())));
  const auto inner = static_cast<int>(element_count(shape.subspan(axes.back() + 1)));
  const int axis = inner == 1 ? 3 : 2;
  Shape merged = inner == 1 ? Shape{1, 1, outer, reduced} : Shape{1, outer, reduced, inner};
  edit.replace(op);
  const int data = add_reshape(edit, edit.input(op), merged);
  merged[axis] = 1;
  const int mean = edit.add_activation(TensorType::FLOAT32, merged, "mean");
  schema::ReducerOptionsT options;
  options.keep_dims = true;
  set_options(edit.add(OpCode::MEAN, {data, edit.add_ints({axis}, "axis")}, {mean}), options);
  finish(edit, op, mean);
  return true;
}

}  // namespace tqlint::spelling
