#include "target/micro/operators.h"

#include <algorithm>
#include <array>

namespace tqlint {
namespace {

struct Builtin {
  OpCode code;
  std::string_view registration;
};

struct Custom {
  std::string_view code;
  std::string_view registration;
};

// The names are those of micro_mutable_op_resolver.h in TFLite Micro's source, August 2026.
constexpr auto builtins = std::to_array<Builtin>({
    {OpCode::ABS, "AddAbs"},
    {OpCode::ADD, "AddAdd"},
    {OpCode::ADD_N, "AddAddN"},
    {OpCode::ARG_MAX, "AddArgMax"},
    {OpCode::ARG_MIN, "AddArgMin"},
    {OpCode::ASSIGN_VARIABLE, "AddAssignVariable"},
    {OpCode::AVERAGE_POOL_2D, "AddAveragePool2D"},
    {OpCode::BATCH_MATMUL, "AddBatchMatMul"},
    {OpCode::BATCH_TO_SPACE_ND, "AddBatchToSpaceNd"},
    {OpCode::BROADCAST_ARGS, "AddBroadcastArgs"},
    {OpCode::BROADCAST_TO, "AddBroadcastTo"},
    {OpCode::CALL_ONCE, "AddCallOnce"},
    {OpCode::CAST, "AddCast"},
    {OpCode::CEIL, "AddCeil"},
    {OpCode::CONCATENATION, "AddConcatenation"},
    {OpCode::CONV_2D, "AddConv2D"},
    {OpCode::COS, "AddCos"},
    {OpCode::CUMSUM, "AddCumSum"},
    {OpCode::DEPTHWISE_CONV_2D, "AddDepthwiseConv2D"},
    {OpCode::DEPTH_TO_SPACE, "AddDepthToSpace"},
    {OpCode::DEQUANTIZE, "AddDequantize"},
    {OpCode::DIV, "AddDiv"},
    {OpCode::DYNAMIC_UPDATE_SLICE, "AddDynamicUpdateSlice"},
    {OpCode::ELU, "AddElu"},
    {OpCode::EMBEDDING_LOOKUP, "AddEmbeddingLookup"},
    {OpCode::EQUAL, "AddEqual"},
    {OpCode::EXP, "AddExp"},
    {OpCode::EXPAND_DIMS, "AddExpandDims"},
    {OpCode::FILL, "AddFill"},
    {OpCode::FLOOR, "AddFloor"},
    {OpCode::FLOOR_DIV, "AddFloorDiv"},
    {OpCode::FLOOR_MOD, "AddFloorMod"},
    {OpCode::FULLY_CONNECTED, "AddFullyConnected"},
    {OpCode::GATHER, "AddGather"},
    {OpCode::GATHER_ND, "AddGatherNd"},
    {OpCode::GREATER, "AddGreater"},
    {OpCode::GREATER_EQUAL, "AddGreaterEqual"},
    {OpCode::HARD_SWISH, "AddHardSwish"},
    {OpCode::IF, "AddIf"},
    {OpCode::L2_NORMALIZATION, "AddL2Normalization"},
    {OpCode::L2_POOL_2D, "AddL2Pool2D"},
    {OpCode::LEAKY_RELU, "AddLeakyRelu"},
    {OpCode::LESS, "AddLess"},
    {OpCode::LESS_EQUAL, "AddLessEqual"},
    {OpCode::LOG, "AddLog"},
    {OpCode::LOGICAL_AND, "AddLogicalAnd"},
    {OpCode::LOGICAL_NOT, "AddLogicalNot"},
    {OpCode::LOGICAL_OR, "AddLogicalOr"},
    {OpCode::LOGISTIC, "AddLogistic"},
    {OpCode::LOG_SOFTMAX, "AddLogSoftmax"},
    {OpCode::MAXIMUM, "AddMaximum"},
    {OpCode::MAX_POOL_2D, "AddMaxPool2D"},
    {OpCode::MEAN, "AddMean"},
    {OpCode::MINIMUM, "AddMinimum"},
    {OpCode::MIRROR_PAD, "AddMirrorPad"},
    {OpCode::MUL, "AddMul"},
    {OpCode::NEG, "AddNeg"},
    {OpCode::NOT_EQUAL, "AddNotEqual"},
    {OpCode::PACK, "AddPack"},
    {OpCode::PAD, "AddPad"},
    {OpCode::PADV2, "AddPadV2"},
    {OpCode::PRELU, "AddPrelu"},
    {OpCode::QUANTIZE, "AddQuantize"},
    {OpCode::READ_VARIABLE, "AddReadVariable"},
    {OpCode::REDUCE_ALL, "AddReduceAll"},
    {OpCode::REDUCE_MAX, "AddReduceMax"},
    {OpCode::REDUCE_MIN, "AddReduceMin"},
    {OpCode::RELU, "AddRelu"},
    {OpCode::RELU6, "AddRelu6"},
    {OpCode::RESHAPE, "AddReshape"},
    {OpCode::RESIZE_BILINEAR, "AddResizeBilinear"},
    {OpCode::RESIZE_NEAREST_NEIGHBOR, "AddResizeNearestNeighbor"},
    {OpCode::REVERSE_V2, "AddReverseV2"},
    {OpCode::ROUND, "AddRound"},
    {OpCode::RSQRT, "AddRsqrt"},
    {OpCode::SELECT_V2, "AddSelectV2"},
    {OpCode::SHAPE, "AddShape"},
    {OpCode::SIN, "AddSin"},
    {OpCode::SLICE, "AddSlice"},
    {OpCode::SOFTMAX, "AddSoftmax"},
    {OpCode::SPACE_TO_BATCH_ND, "AddSpaceToBatchNd"},
    {OpCode::SPACE_TO_DEPTH, "AddSpaceToDepth"},
    {OpCode::SPLIT, "AddSplit"},
    {OpCode::SPLIT_V, "AddSplitV"},
    {OpCode::SQRT, "AddSqrt"},
    {OpCode::SQUARE, "AddSquare"},
    {OpCode::SQUARED_DIFFERENCE, "AddSquaredDifference"},
    {OpCode::SQUEEZE, "AddSqueeze"},
    {OpCode::STRIDED_SLICE, "AddStridedSlice"},
    {OpCode::SUB, "AddSub"},
    {OpCode::SUM, "AddSum"},
    {OpCode::SVDF, "AddSvdf"},
    {OpCode::TANH, "AddTanh"},
    {OpCode::TRANSPOSE, "AddTranspose"},
    {OpCode::TRANSPOSE_CONV, "AddTransposeConv"},
    {OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM, "AddUnidirectionalSequenceLSTM"},
    {OpCode::UNPACK, "AddUnpack"},
    {OpCode::VAR_HANDLE, "AddVarHandle"},
    {OpCode::WHILE, "AddWhile"},
    {OpCode::ZEROS_LIKE, "AddZerosLike"},
});

constexpr auto customs = std::to_array<Custom>({
    {"CIRCULAR_BUFFER", "AddCircularBuffer"},
    {"SignalDelay", "AddDelay"},
    {"SignalEnergy", "AddEnergy"},
    {"SignalFftAutoScale", "AddFftAutoScale"},
    {"SignalFilterBank", "AddFilterBank"},
    {"SignalFilterBankLog", "AddFilterBankLog"},
    {"SignalFilterBankSpectralSubtraction", "AddFilterBankSpectralSubtraction"},
    {"SignalFilterBankSquareRoot", "AddFilterBankSquareRoot"},
    {"SignalFramer", "AddFramer"},
    {"SignalIrfft", "AddIrfft"},
    {"SignalOverlapAdd", "AddOverlapAdd"},
    {"SignalPCAN", "AddPCAN"},
    {"SignalRfft", "AddRfft"},
    {"SignalStacker", "AddStacker"},
    {"SignalWindow", "AddWindow"},
    {"TFLM_DECODE", "AddDecode"},
    {"TFLite_Detection_PostProcess", "AddDetectionPostprocess"},
    {"ethos-u", "AddEthosU"},
});

}  // namespace

bool micro_has(OpCode code) {
  return std::ranges::count(builtins, code, &Builtin::code) > 0;
}

std::string_view micro_registration(const Operator& op) {
  if (op.code == OpCode::CUSTOM) {
    const auto* const custom = std::ranges::find(customs, op.custom_code, &Custom::code);
    return custom == customs.end() ? "" : custom->registration;
  }
  const auto* const builtin = std::ranges::find(builtins, op.code, &Builtin::code);
  return builtin == builtins.end() ? "" : builtin->registration;
}

}  // namespace tqlint
