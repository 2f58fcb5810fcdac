#include "target/ethos_u/operators.h"

#include <algorithm>
#include <array>

namespace tqlint {
namespace {

using enum schema::BuiltinOperator;

// From `vela --supported-ops-report` of Vela 5.2.0.
constexpr std::array on_every_npu{ABS,
                                  ADD,
                                  ARG_MAX,
                                  AVERAGE_POOL_2D,
                                  BATCH_MATMUL,
                                  CONCATENATION,
                                  CONV_2D,
                                  DEPTHWISE_CONV_2D,
                                  ELU,
                                  EXP,
                                  EXPAND_DIMS,
                                  FULLY_CONNECTED,
                                  GELU,
                                  HARD_SWISH,
                                  LEAKY_RELU,
                                  LOG,
                                  LOGISTIC,
                                  MAXIMUM,
                                  MAX_POOL_2D,
                                  MEAN,
                                  MINIMUM,
                                  MIRROR_PAD,
                                  MUL,
                                  NEG,
                                  PACK,
                                  PAD,
                                  PADV2,
                                  PRELU,
                                  QUANTIZE,
                                  REDUCE_MAX,
                                  REDUCE_MIN,
                                  RELU,
                                  RELU6,
                                  RELU_0_TO_1,
                                  RELU_N1_TO_1,
                                  RESHAPE,
                                  RESIZE_BILINEAR,
                                  RESIZE_NEAREST_NEIGHBOR,
                                  REVERSE_V2,
                                  RSQRT,
                                  SLICE,
                                  SOFTMAX,
                                  SPLIT,
                                  SPLIT_V,
                                  SQUARED_DIFFERENCE,
                                  SQUEEZE,
                                  STRIDED_SLICE,
                                  SUB,
                                  SUM,
                                  TANH,
                                  TILE,
                                  TRANSPOSE,
                                  TRANSPOSE_CONV,
                                  UNIDIRECTIONAL_SEQUENCE_LSTM,
                                  UNPACK};
constexpr std::array on_u85_only{ASSIGN_VARIABLE, CAST,          DIV,       EQUAL,         GATHER,
                                 GREATER,         GREATER_EQUAL, LESS,      LESS_EQUAL,    LOGICAL_AND,
                                 LOGICAL_NOT,     LOGICAL_OR,    NOT_EQUAL, READ_VARIABLE, REDUCE_ALL,
                                 REDUCE_ANY,      SCATTER_ND,    SELECT,    SELECT_V2};

}  // namespace

bool ethos_u_has(EthosU npu, OpCode code) {
  return std::ranges::count(on_every_npu, code) > 0 ||
         (npu == EthosU::u85 && std::ranges::count(on_u85_only, code) > 0);
}

}  // namespace tqlint
