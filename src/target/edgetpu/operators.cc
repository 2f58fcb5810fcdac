#include "target/edgetpu/operators.h"

#include <algorithm>
#include <array>

namespace tqlint {
namespace {

using enum schema::BuiltinOperator;

// From Coral's "TensorFlow models on the Edge TPU", for compiler 16.
constexpr std::array operators{ADD,
                               AVERAGE_POOL_2D,
                               CONCATENATION,
                               CONV_2D,
                               DEPTHWISE_CONV_2D,
                               EXPAND_DIMS,
                               FULLY_CONNECTED,
                               L2_NORMALIZATION,
                               LOGISTIC,
                               MAXIMUM,
                               MAX_POOL_2D,
                               MEAN,
                               MINIMUM,
                               MUL,
                               PACK,
                               PAD,
                               PRELU,
                               QUANTIZE,
                               REDUCE_MAX,
                               REDUCE_MIN,
                               RELU,
                               RELU6,
                               RELU_N1_TO_1,
                               RESHAPE,
                               RESIZE_BILINEAR,
                               RESIZE_NEAREST_NEIGHBOR,
                               RSQRT,
                               SLICE,
                               SOFTMAX,
                               SPACE_TO_DEPTH,
                               SPLIT,
                               SQUARED_DIFFERENCE,
                               SQUEEZE,
                               STRIDED_SLICE,
                               SUB,
                               SUM,
                               TANH,
                               TRANSPOSE,
                               TRANSPOSE_CONV,
                               UNIDIRECTIONAL_SEQUENCE_LSTM};

}  // namespace

bool edgetpu_has(OpCode code) {
  return std::ranges::count(operators, code) > 0;
}

}  // namespace tqlint
