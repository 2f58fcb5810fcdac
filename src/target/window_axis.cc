#include "target/window_axis.h"

#include "model/options.h"

namespace tqlint {
namespace {

WindowAxis axis(int64_t image, int64_t steps, int64_t kernel, int64_t stride, int64_t dilation) {
  const auto positive = [](int64_t size) { return std::max<int64_t>(size, 1); };
  return {positive(image), positive(steps), positive(kernel), positive(stride), positive(dilation)};
}

template <class Options>
WindowAxes over_input(const Operation& convolution) {
  const auto& options = options_of<Options>(convolution.op());
  const Nhwc in = nhwc_of(convolution.data());
  const Nhwc out = nhwc_of(convolution.output());
  const Nhwc filter = nhwc_of(convolution.input(1));
  return {axis(in.height, out.height, filter.height, options.stride_h, options.dilation_h_factor),
          axis(in.width, out.width, filter.width, options.stride_w, options.dilation_w_factor)};
}

WindowAxes over_output(const Operation& convolution) {
  const auto& options = options_of<schema::TransposeConvOptionsT>(convolution.op());
  const Nhwc in = nhwc_of(convolution.data());
  const Nhwc out = nhwc_of(convolution.output());
  const Nhwc filter = nhwc_of(convolution.input(1));
  return {axis(out.height, in.height, filter.height, options.stride_h, 1),
          axis(out.width, in.width, filter.width, options.stride_w, 1)};
}

}  // namespace

WindowAxes window_axes_of(const Operation& convolution) {
  switch (convolution.code()) {
    case OpCode::CONV_2D:
      return over_input<schema::Conv2DOptionsT>(convolution);
    case OpCode::DEPTHWISE_CONV_2D:
      return over_input<schema::DepthwiseConv2DOptionsT>(convolution);
    default:
      return over_output(convolution);
  }
}

}  // namespace tqlint
