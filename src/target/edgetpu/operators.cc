#include "target/edgetpu/operators.h"

#include <algorithm>
#include <array>

namespace tqlint {
namespace {

using enum schema::BuiltinOperator;

// Mapped in the compiled models of google-coral/test_data (July 2021), or in published logs of compiler 16.0.
constexpr std::array seen_mapped{ADD,
                                 AVERAGE_POOL_2D,
                                 CONCATENATION,
                                 CONV_2D,
                                 DEPTHWISE_CONV_2D,
                                 FULLY_CONNECTED,
                                 LOGISTIC,
                                 MAX_POOL_2D,
                                 MEAN,
                                 MUL,
                                 PAD,
                                 PRELU,
                                 QUANTIZE,
                                 RELU,
                                 RESHAPE,
                                 RESIZE_BILINEAR,
                                 RESIZE_NEAREST_NEIGHBOR,
                                 SLICE,
                                 SOFTMAX,
                                 SPLIT,
                                 SUB,
                                 TILE,
                                 TRANSPOSE,
                                 TRANSPOSE_CONV,
                                 UNIDIRECTIONAL_SEQUENCE_LSTM};

// In copies of the table in Coral's "TensorFlow models on the Edge TPU".
constexpr std::array documented{EXPAND_DIMS,  L2_NORMALIZATION, MAXIMUM, MINIMUM,       RELU6,
                                RELU_N1_TO_1, SPACE_TO_DEPTH,   SQUEEZE, STRIDED_SLICE, TANH};

// Said to be in that table's last revision.
constexpr std::array reported{PACK, REDUCE_MAX, REDUCE_MIN, RSQRT, SQUARED_DIFFERENCE, SUM};

// Left to the CPU in those models and logs, or by Coral's answers in its issue tracker.
constexpr std::array seen_unmapped{ABS, ARG_MAX, CAST, CUSTOM, DEQUANTIZE, HARD_SWISH, LEAKY_RELU, PADV2};

}  // namespace

bool edgetpu_has(OpCode code) {
  return std::ranges::count(seen_mapped, code) + std::ranges::count(documented, code) +
             std::ranges::count(reported, code) >
         0;
}

bool edgetpu_is_known_to_lack(OpCode code) {
  return std::ranges::count(seen_unmapped, code) > 0;
}

}  // namespace tqlint
