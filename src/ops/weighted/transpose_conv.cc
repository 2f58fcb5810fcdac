// TRANSPOSE_CONV, CONV_3D_TRANSPOSE and MediaPipe's Convolution2DTransposeBias.

#include <algorithm>
#include <array>
#include <cstring>

#include "ops/definition.h"
#include "ops/support/operands.h"
#include "ops/weighted/layer.h"

namespace tqlint::transpose_conv_ops {
namespace {

/// Input 0 of both builtins is the output's shape.
constexpr WeightsInput builtin_inputs{.weights = 1, .data = 2, .bias = 3, .channel_axis = 0};
constexpr WeightsInput mediapipe_inputs{.weights = 1, .data = 0, .bias = 2};

/// Every filter here has its input channels last. The output channels are on `channel_axis`.
void check_operands(const Node& node, const WeightsInput& inputs, int rank, int channel_axis) {
  const Operand& input = node.input(inputs.data);
  const Operand& filter = node.input(inputs.weights);
  require_rank(input, rank, "input");
  require_rank(filter, rank, "filter");
  require(filter.count() > 0, "the filter has shape {}, which is empty", to_string(filter.shape));
  require<SizeMismatch>(input.shape.back() == filter.shape.back(),
                        "the filter takes {} channels, but the input has {}", filter.shape.back(),
                        input.shape.back());
  require<SizeMismatch>(element_count(std::span(input.shape).subspan(1)) > 0,
                        "the input has shape {}, which is empty", to_string(input.shape));
  check_bias_size(node, inputs.bias, filter.shape[channel_axis]);
}

/// The shape that a builtin asks for. Its spatial sizes are checked with the windows.
Shape requested_shape(const Node& node, int rank, int channel_axis) {
  check_operands(node, builtin_inputs, rank, channel_axis);
  require_type(node.input(0), TensorType::INT32, "output shape");
  require_rank(node.input(0), 1, "output shape");
  Shape output = node.input(0).ints();
  require(std::ssize(output) == rank, "the output shape {} must have {} dimensions", to_string(output), rank);
  require<SizeMismatch>(std::ranges::min(output) >= 0, "the output shape {} is negative", to_string(output));
  const int batch = node.input(builtin_inputs.data).shape.front();
  const int channels = node.input(builtin_inputs.weights).shape[channel_axis];
  require<SizeMismatch>(output.front() == batch, "the output shape is {}, but the input has a batch of {}",
                        to_string(output), batch);
  require(output.back() == channels, "the output shape is {}, but the filter makes {} channels",
          to_string(output), channels);
  return output;
}

/// The window of the convolution that this one undoes.
Window window_back(Padding padding, int input, int output, int size, int stride, int dilation = 1) {
  const Window window = slide_window(padding, output, size, stride, dilation);
  require<SizeMismatch>(window.output == input, "an output {} wide needs an input {} wide, not {}", output,
                        window.output, input);
  return window;
}

Geometry geometry_2d(const PerAxis<Window>& windows, const Shape& filter) {
  Geometry geometry = transposed_geometry(windows);
  geometry.input_channels = filter[3];
  geometry.output_channels = filter[0];
  geometry.filter = outputs_first_filter(filter);
  return geometry;
}

PerAxis<Window> windows_2d(const Node& node, const Shape& output) {
  const auto& options = options_of<schema::TransposeConvOptionsT>(node.op);
  const Shape& filter = node.input(1).shape;
  const Shape& input = node.input(2).shape;
  return {Window(), window_back(options.padding, input[1], output[1], filter[1], options.stride_h),
          window_back(options.padding, input[2], output[2], filter[2], options.stride_w)};
}

std::vector<Shape> shapes_2d(const Node& node) {
  const Shape output = requested_shape(node, 4, 0);
  windows_2d(node, output);
  return {output};
}

Kernel prepare_2d(const Node& node) {
  const auto& options = options_of<schema::TransposeConvOptionsT>(node.op);
  return layer_kernel(node,
                      {.inputs = builtin_inputs,
                       .activation = options.fused_activation_function,
                       .rescaling = node.rounding.convolution,
                       .bias_type = options.quantized_bias_type},
                      geometry_2d(windows_2d(node, node.output().shape), node.input(1).shape));
}

int version_2d(const Subgraph& graph, const Operator& op) {
  const auto& options = options_of<schema::TransposeConvOptionsT>(op);
  if (output_type(graph, op) == TensorType::INT16 && options.quantized_bias_type != TensorType::FLOAT32) {
    return 5;
  }
  if (options.fused_activation_function != FusedActivation::NONE) {
    return 4;
  }
  return op.input(builtin_inputs.bias) != absent ? 3 : version_by_type<2, 2, 1>(graph, op);
}

/// The filter is [depth, height, width, output channel, input channel].
PerAxis<Window> windows_3d(const Node& node, const Shape& output) {
  const auto& options = options_of<schema::Conv3DOptionsT>(node.op);
  const Shape& filter = node.input(1).shape;
  const Shape& input = node.input(2).shape;
  return {window_back(options.padding, input[1], output[1], filter[0], options.stride_d,
                      options.dilation_d_factor),
          window_back(options.padding, input[2], output[2], filter[1], options.stride_h,
                      options.dilation_h_factor),
          window_back(options.padding, input[3], output[3], filter[2], options.stride_w,
                      options.dilation_w_factor)};
}

std::vector<Shape> shapes_3d(const Node& node) {
  const Shape output = requested_shape(node, 5, 3);
  windows_3d(node, output);
  return {output};
}

Kernel prepare_3d(const Node& node) {
  require_type(node.input(1), TensorType::FLOAT32, "filter");
  const Shape& filter = node.input(1).shape;
  Geometry geometry = transposed_geometry(windows_3d(node, node.output().shape));
  geometry.input_channels = filter[4];
  geometry.output_channels = filter[3];
  geometry.filter = {.output_channel = geometry.input_channels, .taps = volume_filter_taps(filter)};
  const FusedActivation activation = options_of<schema::Conv3DOptionsT>(node.op).fused_activation_function;
  return layer_kernel(node, {.inputs = builtin_inputs, .activation = activation}, geometry);
}

/// MediaPipe works out the output's size itself, with the padding that SAME would give the *input*.
Window mediapipe_window(bool same, int input, int size, int stride) {
  require(stride > 0, "the stride is {}, but must be positive", stride);
  const int trimmed = same ? std::max(size - (input - 1) % stride - 1, 0) : 0;
  return {.input = as_dimension(int64_t{stride} * (input - 1) + size - trimmed),
          .size = size,
          .stride = stride,
          .output = input,
          .padding = trimmed / 2};
}

PerAxis<Window> mediapipe_windows(const Node& node) {
  // The options are the bytes of a C struct.
  struct {
    int32_t padding;
    int32_t stride_w;
    int32_t stride_h;
  } options{};
  constexpr int32_t same = 1;
  const Bytes& stored = node.op.custom_options;
  require(stored.size() >= sizeof(options), "the options have {} bytes, but must have {}", stored.size(),
          sizeof(options));
  std::memcpy(&options, stored.data(), sizeof(options));
  const Shape& input = node.input(0).shape;
  const Shape& filter = node.input(1).shape;
  return {Window(), mediapipe_window(options.padding == same, input[1], filter[1], options.stride_h),
          mediapipe_window(options.padding == same, input[2], filter[2], options.stride_w)};
}

std::vector<Shape> mediapipe_shapes(const Node& node) {
  check_operands(node, mediapipe_inputs, 4, 0);
  const PerAxis<Window> windows = mediapipe_windows(node);
  return {{node.input(0).shape[0], windows[1].input, windows[2].input, node.input(1).shape[0]}};
}

Kernel prepare_mediapipe(const Node& node) {
  require_type(node.input(1), TensorType::FLOAT32, "filter");
  return layer_kernel(node, {.inputs = mediapipe_inputs},
                      geometry_2d(mediapipe_windows(node), node.input(1).shape));
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::TRANSPOSE_CONV,
       .category = Category::convolution,
       .shapes = shapes_2d,
       .shape_inputs = {0},
       .prepare = prepare_2d,
       .quantization = {.form = IntegerForm::rescales, .int16 = true, .weights = {builtin_inputs}},
       .version = version_2d},
      {.code = OpCode::CONV_3D_TRANSPOSE, .shapes = shapes_3d, .shape_inputs = {0}, .prepare = prepare_3d},
      {.code = OpCode::CUSTOM,
       .custom_code = "Convolution2DTransposeBias",
       .shapes = mediapipe_shapes,
       .prepare = prepare_mediapipe},
  };
}

}  // namespace tqlint::transpose_conv_ops
