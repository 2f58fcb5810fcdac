// The sizes follow the *_get_buffer_size functions of CMSIS-NN, as they stood in July 2026.

#include "target/micro/cmsis_nn.h"

#include <algorithm>

#include "target/operation.h"

namespace tqlint {
namespace {

/// Helium's depthwise kernel works on so many channels at a time.
constexpr int64_t helium_channel_block = 124;

/// Four windows of int8 with Helium, each padded to whole vectors, or else two of int16.
int64_t window_bytes(int64_t elements) {
  return 4 * ((elements + 15) / 16 * 16);
}

int64_t scratch_bytes(const Operation& operation) {
  if (operation.data().type != TensorType::INT8 || size_of(operation.data()) == 0) {
    return 0;
  }
  const int64_t channels = nhwc_of(operation.data()).depth;
  if (operation.code() == OpCode::AVERAGE_POOL_2D) {
    return 4 * channels;
  }
  const int64_t weights = operation.input(1).is_constant() ? size_of(operation.input(1)) : 0;
  const Nhwc filter = nhwc_of(operation.input(1));
  if (weights > 0 && operation.code() == OpCode::CONV_2D) {
    return window_bytes(weights / filter.batch);
  }
  if (weights > 0 && operation.code() == OpCode::DEPTHWISE_CONV_2D) {
    const int64_t taps = filter.height * filter.width;
    // With one input channel, Helium transposes the filter and runs an ordinary convolution.
    const int64_t as_convolution = channels == 1 ? window_bytes(taps) + weights : 0;
    return std::max({2 * weights, 4 * helium_channel_block * taps, as_convolution});
  }
  return 0;
}

}  // namespace

size_t cmsis_nn_scratch_bytes(const Model& model) {
  int64_t largest = 0;
  for (const Place place : operator_places(model)) {
    largest = std::max(largest, scratch_bytes(Operation(model, place)));
  }
  return static_cast<size_t>(largest);
}

}  // namespace tqlint
