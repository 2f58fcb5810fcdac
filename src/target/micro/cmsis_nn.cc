// The sizes follow the *_get_buffer_size functions of CMSIS-NN, as they stood in July 2026, and the Prepare
// functions of Micro's wrappers.

#include "target/micro/cmsis_nn.h"

#include <algorithm>
#include <cmath>

#include "target/micro/kernel_memory.h"
#include "target/window_axis.h"

namespace tqlint {
namespace {

constexpr int64_t word_bytes = sizeof(int32_t);

/// Helium's depthwise kernel works on so many channels at a time.
constexpr int64_t helium_channel_block = 124;

/// In floating point, since the sizes in a malformed file may overflow any integer.
using Size = double;

Size product(int64_t first, int64_t second, int64_t third = 1) {
  return static_cast<Size>(first) * static_cast<Size>(second) * static_cast<Size>(third);
}

Size whole_vectors(Size bytes) {
  return std::ceil(bytes / arena_alignment) * arena_alignment;
}

/// Helium gathers four windows, each padded to whole vectors. Other cores gather two, in int16.
Size window_bytes(const Operation& convolution) {
  const Nhwc filter = nhwc_of(convolution.input(1));
  const Size elements = product(filter.height, filter.width, nhwc_of(convolution.data()).depth);
  return 4 * whole_vectors(elements * static_cast<Size>(element_size(convolution.data().type)));
}

Size depthwise_bytes(const Operation& convolution) {
  const Nhwc filter = nhwc_of(convolution.input(1));
  const Size weights = product(filter.height, filter.width, filter.depth);
  // With one input channel, Helium transposes the filter and runs an ordinary convolution.
  const Size as_convolution =
      nhwc_of(convolution.data()).depth == 1 ? window_bytes(convolution) + weights : 0;
  return std::max(
      {2 * weights, product(filter.height, filter.width, 4 * helium_channel_block), as_convolution});
}

/// Beyond the reference kernel's, which has a sum for each element of the output.
Size transposed_bytes(const Operation& convolution) {
  const auto [down, across] = window_axes_of(convolution);
  const int64_t columns = across.extent() + std::max<int64_t>(down.stride - across.kernel, 0);
  const int64_t rows = std::max(down.kernel, down.stride);
  const Size own = goes_by_rows(convolution)
                       ? product(columns, rows, word_bytes * nhwc_of(convolution.output()).depth)
                       : window_bytes(convolution) + product(size_of(convolution.input(1)), 1);
  return own - product(size_of(convolution.output()), word_bytes);
}

/// Such a dense layer runs as a 1x1 convolution.
bool is_pointwise(const Operation& dense) {
  return dense.output().shape.size() > 2 && nhwc_of(dense.input(1)).depth % 4 == 0;
}

Size int8_scratch_bytes(const Operation& operation) {
  const int64_t outputs = nhwc_of(operation.output()).depth;
  switch (operation.code()) {
    case OpCode::BATCH_MATMUL:
      return product(outputs, word_bytes);
    case OpCode::DEPTHWISE_CONV_2D:
      return depthwise_bytes(operation);
    case OpCode::FULLY_CONNECTED:  // A multiplier and a shift for each unit, and two rows in int16.
      return is_pointwise(operation) ? product((2 * outputs) + nhwc_of(operation.input(1)).depth, word_bytes)
                                     : 0;
    case OpCode::TRANSPOSE_CONV:
      return transposed_bytes(operation);
    default:
      return 0;
  }
}

Size scratch_bytes(const Operation& operation) {
  switch (operation.code()) {
    case OpCode::AVERAGE_POOL_2D:
      return product(nhwc_of(operation.data()).depth, word_bytes);
    case OpCode::CONV_2D:
      return window_bytes(operation);
    default:
      return operation.data().type == TensorType::INT8 ? int8_scratch_bytes(operation) : 0;
  }
}

/// A sum for each row of weights, which spares the kernel the input's zero point.
Size kept_bytes(const Operation& operation) {
  constexpr int lstm_matrices = 8;
  const bool is_wide = operation.data().type == TensorType::INT16;
  const Size sums =
      whole_vectors(product(nhwc_of(operation.input(1)).width, is_wide ? 2 * word_bytes : word_bytes));
  switch (operation.code()) {
    case OpCode::FULLY_CONNECTED:
      return is_wide || is_pointwise(operation) ? 0 : sums;
    case OpCode::SVDF:
      return sums;
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM:
      return lstm_matrices * sums;
    default:
      return 0;
  }
}

bool is_integer(const Operation& operation) {
  return operation.data().type == TensorType::INT8 || operation.data().type == TensorType::INT16;
}

}  // namespace

size_t cmsis_nn_scratch_bytes(const Model& model) {
  constexpr Size most = 0x1p60;
  Size largest = 0;
  Size kept = 0;
  for (const Place place : operator_places(model)) {
    if (const Operation operation(model, place); is_integer(operation) && size_of(operation.data()) > 0) {
      largest = std::max(largest, scratch_bytes(operation));
      kept += kept_bytes(operation);
    }
  }
  return static_cast<size_t>(std::clamp<Size>(largest + kept, 0, most));
}

size_t fewest_cmsis_nn_buffers(const Model& model, Place op) {
  const Operation operation(model, op);
  const bool is_int8 = operation.data().type == TensorType::INT8;
  switch (operation.code()) {
    case OpCode::CONV_2D: {
      const Nhwc filter = nhwc_of(operation.input(1));
      return is_integer(operation) && (!is_int8 || filter.height * filter.width > 1) ? 1 : 0;
    }
    case OpCode::DEPTHWISE_CONV_2D:
    case OpCode::FULLY_CONNECTED:
      return 0;
    case OpCode::TRANSPOSE_CONV:
      return (is_integer(operation) ? 1 : 0) + (is_int8 ? 1 : 0);
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM:
      return 3;
    default:
      break;
  }
  const auto is_sound = [](const Tensor* tensor) { return checked_element_count(tensor->shape).has_value(); };
  if (!std::ranges::all_of(operation.feature_maps(), is_sound) ||
      !std::ranges::all_of(operation.parameters(), is_sound)) {
    return 0;
  }
  return kernel_memory(model.subgraphs[op.subgraph], operation.op()).value_or(KernelMemory{}).scratch.size();
}

bool goes_by_rows(const Operation& convolution) {
  constexpr int64_t most_channels = 16;
  const auto [down, across] = window_axes_of(convolution);
  return nhwc_of(convolution.data()).depth <= most_channels || std::max(down.stride, across.stride) > 2;
}

}  // namespace tqlint
