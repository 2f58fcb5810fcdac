#include "target/release.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <system_error>
#include <vector>

namespace tqlint {
namespace {

constexpr size_t max_versions = 16;
constexpr Release never;

struct History {
  OpCode code;
  std::array<Release, max_versions> versions;  // The first release of version 1, 2 and so on.
};

// The figures are those of converter/tools/versioning/runtime_version.cc in LiteRT's source, August 2026.
// clang-format off
constexpr auto histories = std::to_array<History>({
    {OpCode::ABS, {{{1, 13}, {2, 4}, {2, 5}, {2, 6}, {2, 12}}}},
    {OpCode::ADD, {{{1, 5}, {1, 14}, {2, 4}, {2, 6}, {2, 13}, {2, 23}}}},
    {OpCode::ADD_N, {{{1, 14}}}},
    {OpCode::ARG_MAX, {{{1, 9}, {1, 14}, {2, 9}}}},
    {OpCode::ARG_MIN, {{{1, 9}, {1, 14}, {2, 9}}}},
    {OpCode::ASSIGN_VARIABLE, {{{2, 6}}}},
    {OpCode::ATAN2, {{{2, 10}}}},
    {OpCode::AVERAGE_POOL_2D, {{{1, 5}, {1, 14}, {2, 3}}}},
    {OpCode::BATCH_MATMUL, {{{2, 3}, {2, 3}, {2, 4}, {2, 5}}}},
    {OpCode::BATCH_TO_SPACE_ND, {{{1, 6}, {1, 14}, {2, 3}, {2, 12}}}},
    {OpCode::BIDIRECTIONAL_SEQUENCE_LSTM, {{{1, 14}, {1, 14}, {1, 14}}}},
    {OpCode::BIDIRECTIONAL_SEQUENCE_RNN, {{{1, 14}, {1, 14}, {2, 3}}}},
    {OpCode::BITCAST, {{{2, 13}}}},
    {OpCode::BITWISE_XOR, {{{2, 13}}}},
    {OpCode::BROADCAST_ARGS, {{{2, 6}}}},
    {OpCode::BROADCAST_TO, {{never, {2, 5}, {2, 5}, {2, 23}}}},
    {OpCode::BUCKETIZE, {{{2, 8}}}},
    {OpCode::CALL_ONCE, {{{2, 5}}}},
    {OpCode::CAST, {{{1, 5}, {2, 7}, {2, 8}, {2, 9}, {2, 12}, {2, 15}, {2, 17}, {2, 21}, {2, 23}}}},
    {OpCode::CEIL, {{{1, 14}}}},
    {OpCode::COMPLEX_ABS, {{{2, 5}}}},
    {OpCode::CONCATENATION, {{{1, 5}, {1, 14}, {2, 3}, {2, 14}, {2, 21}, {2, 23}, {2, 23}}}},
    {OpCode::CONV_2D, {{{1, 5}, {1, 14}, {1, 14}, {2, 3}, {2, 4}, {2, 9}, {2, 11}, {2, 15}}}},
    {OpCode::CONV_3D, {{{2, 5}}}},
    {OpCode::CONV_3D_TRANSPOSE, {{{2, 6}}}},
    {OpCode::COS, {{{1, 14}, {2, 23}}}},
    {OpCode::CUMSUM, {{{2, 4}}}},
    {OpCode::DENSIFY, {{{2, 2}}}},
    {OpCode::DEPTHWISE_CONV_2D, {{{1, 5}, {1, 12}, {1, 14}, {2, 2}, {2, 3}, {2, 3}, {2, 11}}}},
    {OpCode::DEPTH_TO_SPACE, {{{2, 1}, {2, 5}}}},
    {OpCode::DEQUANTIZE, {{{1, 13}, {1, 14}, {1, 15}, {2, 2}, {2, 7}, {2, 18}, {2, 21}, {2, 22}, {2, 23}}}},
    {OpCode::DILATE, {{{2, 15}}}},
    {OpCode::DIV, {{{1, 6}, {2, 3}}}},
    {OpCode::DYNAMIC_UPDATE_SLICE, {{{2, 9}, {2, 17}, {2, 19}, {2, 20}, {2, 21}, {2, 22}}}},
    {OpCode::ELU, {{{1, 14}}}},
    {OpCode::EMBEDDING_LOOKUP, {{{1, 13}, {1, 14}, {1, 14}, {2, 18}, {2, 21}}}},
    {OpCode::EMBEDDING_LOOKUP_SPARSE, {{{1, 5}}}},
    {OpCode::EQUAL, {{{1, 14}, {1, 14}, {2, 3}, {2, 13}, {2, 21}}}},
    {OpCode::EXP, {{{1, 7}, {2, 12}}}},
    {OpCode::EXPAND_DIMS, {{{1, 10}}}},
    {OpCode::FAKE_QUANT, {{{1, 5}, {1, 10}}}},
    {OpCode::FILL, {{{1, 13}, {2, 3}, {2, 5}, {2, 12}, {2, 23}}}},
    {OpCode::FLOOR, {{{1, 9}}}},
    {OpCode::FLOOR_DIV, {{{1, 14}, {1, 14}, {2, 13}}}},
    {OpCode::FLOOR_MOD, {{{1, 13}, {2, 13}}}},
    {OpCode::FULLY_CONNECTED, {{{1, 5}, {1, 10}, {1, 14}, {1, 14}, {2, 0}, {2, 1}, {2, 3}, {2, 3}, {2, 3},
                                {2, 11}, {2, 15}, {2, 17}, {2, 18}, {2, 21}}}},
    {OpCode::GATHER, {{{1, 6}, {1, 14}, {1, 15}, {2, 4}, {2, 5}, {2, 13}, {2, 15}, {2, 23}}}},
    {OpCode::GATHER_ND, {{{1, 14}, {2, 3}, {2, 5}, {2, 13}, {2, 16}, {2, 23}}}},
    {OpCode::GELU, {{{2, 9}, {2, 9}, {2, 23}}}},
    {OpCode::GREATER, {{{1, 14}, {1, 14}}}},
    {OpCode::GREATER_EQUAL, {{{1, 14}, {1, 14}, {2, 13}}}},
    {OpCode::HARD_SWISH, {{{1, 15}}}},
    {OpCode::HASHTABLE, {{{2, 5}}}},
    {OpCode::HASHTABLE_FIND, {{{2, 5}}}},
    {OpCode::HASHTABLE_IMPORT, {{{2, 5}}}},
    {OpCode::HASHTABLE_LOOKUP, {{{1, 5}}}},
    {OpCode::HASHTABLE_SIZE, {{{2, 5}}}},
    {OpCode::IF, {{{1, 15}}}},
    {OpCode::IMAG, {{{2, 5}}}},
    {OpCode::L2_NORMALIZATION, {{{1, 5}, {1, 14}}}},
    {OpCode::L2_POOL_2D, {{{1, 5}}}},
    {OpCode::LEAKY_RELU, {{{1, 13}, {2, 3}}}},
    {OpCode::LESS, {{{1, 14}, {1, 14}, {2, 13}}}},
    {OpCode::LESS_EQUAL, {{{1, 14}, {1, 14}}}},
    {OpCode::LOCAL_RESPONSE_NORMALIZATION, {{{1, 5}}}},
    {OpCode::LOG, {{{1, 14}, {2, 15}}}},
    {OpCode::LOGICAL_AND, {{{1, 11}}}},
    {OpCode::LOGICAL_NOT, {{{1, 11}}}},
    {OpCode::LOGICAL_OR, {{{1, 11}}}},
    {OpCode::LOGISTIC, {{{1, 14}, {1, 14}, {2, 3}}}},
    {OpCode::LOG_SOFTMAX, {{{1, 14}, {1, 14}}}},
    {OpCode::LSH_PROJECTION, {{{1, 5}}}},
    {OpCode::LSTM, {{{1, 7}, {1, 10}, {1, 14}, {2, 3}}}},
    {OpCode::MATRIX_DIAG, {{{1, 14}}}},
    {OpCode::MATRIX_SET_DIAG, {{{1, 14}}}},
    {OpCode::MAXIMUM, {{{1, 14}, {1, 14}, {2, 3}, {2, 3}}}},
    {OpCode::MAX_POOL_2D, {{{1, 5}, {1, 14}, {2, 3}}}},
    {OpCode::MEAN, {{{1, 6}, {1, 14}, {2, 4}}}},
    {OpCode::MINIMUM, {{{1, 14}, {1, 14}, {2, 3}, {2, 3}}}},
    {OpCode::MIRROR_PAD, {{{1, 13}, {2, 3}, {2, 12}}}},
    {OpCode::MUL, {{{1, 5}, {1, 14}, {1, 15}, {2, 3}, {2, 6}, {2, 11}, {2, 13}, {2, 23}}}},
    {OpCode::MULTINOMIAL, {{{2, 8}}}},
    {OpCode::NEG, {{{1, 9}}}},
    {OpCode::NON_MAX_SUPPRESSION_V4, {{{2, 1}}}},
    {OpCode::NON_MAX_SUPPRESSION_V5, {{{2, 1}}}},
    {OpCode::NOT_EQUAL, {{{1, 14}, {1, 14}, {2, 3}, {2, 21}}}},
    {OpCode::ONE_HOT, {{{1, 11}}}},
    {OpCode::PACK, {{{1, 11}, {1, 14}, {2, 3}, {2, 13}, {2, 23}}}},
    {OpCode::PAD, {{{1, 5}, {1, 14}, {2, 4}, {2, 6}, {2, 20}, {2, 23}}}},
    {OpCode::PADV2, {{{1, 9}, {1, 14}, {2, 4}, {2, 6}, {2, 20}, {2, 23}}}},
    {OpCode::POW, {{{1, 10}}}},
    {OpCode::PRELU, {{{1, 8}}}},
    {OpCode::QUANTIZE, {{{1, 14}, {1, 15}, {2, 7}, {2, 21}, {2, 21}, {2, 21}}}},
    {OpCode::RANDOM_STANDARD_NORMAL, {{{2, 8}}}},
    {OpCode::RANDOM_UNIFORM, {{{2, 8}}}},
    {OpCode::RANGE, {{{1, 13}, {2, 14}}}},
    {OpCode::RANK, {{{1, 14}}}},
    {OpCode::READ_VARIABLE, {{{2, 6}}}},
    {OpCode::REAL, {{{2, 5}}}},
    {OpCode::REDUCE_ALL, {{{2, 6}}}},
    {OpCode::REDUCE_ANY, {{{1, 11}}}},
    {OpCode::REDUCE_MAX, {{{1, 11}, {1, 14}, {2, 5}}}},
    {OpCode::REDUCE_MIN, {{{1, 11}, {1, 14}, {2, 5}}}},
    {OpCode::REDUCE_PROD, {{{1, 11}, {2, 6}}}},
    {OpCode::REDUCE_WINDOW, {{{2, 15}}}},
    {OpCode::RELU, {{{1, 5}, {2, 1}, {2, 5}}}},
    {OpCode::RELU6, {{{1, 5}, {1, 14}, {2, 5}}}},
    {OpCode::RELU_0_TO_1, {{{2, 10}}}},
    {OpCode::RELU_N1_TO_1, {{{1, 5}}}},
    {OpCode::RESHAPE, {{{1, 5}}}},
    {OpCode::RESIZE_BILINEAR, {{{1, 7}, {1, 14}, {2, 2}, {2, 5}}}},
    {OpCode::RESIZE_NEAREST_NEIGHBOR, {{{1, 13}, {1, 14}, {2, 3}, {2, 4}}}},
    {OpCode::REVERSE_SEQUENCE, {{{1, 14}}}},
    {OpCode::REVERSE_V2, {{{1, 14}, {2, 2}, {2, 5}, {2, 23}}}},
    {OpCode::RFFT2D, {{{2, 5}}}},
    {OpCode::RIGHT_SHIFT, {{{2, 13}}}},
    {OpCode::RNN, {{{1, 5}, {1, 14}, {2, 3}}}},
    {OpCode::ROUND, {{{1, 14}}}},
    {OpCode::RSQRT, {{{1, 10}, {2, 5}, {2, 15}}}},
    {OpCode::SCATTER_ND, {{{2, 1}}}},
    {OpCode::SEGMENT_SUM, {{{2, 2}}}},
    {OpCode::SELECT, {{{1, 14}, {1, 14}, {2, 12}, {2, 12}}}},
    {OpCode::SELECT_V2, {{{2, 2}, {2, 12}}}},
    {OpCode::SHAPE, {{{1, 10}}}},
    {OpCode::SIGN, {{{2, 11}, {2, 12}}}},
    {OpCode::SIN, {{{1, 9}, {2, 23}}}},
    {OpCode::SKIP_GRAM, {{{1, 5}}}},
    {OpCode::SLICE, {{{1, 14}, {1, 14}, {1, 14}, {2, 4}, {2, 5}, {2, 14}, {2, 21}, {2, 23}}}},
    {OpCode::SOFTMAX, {{{1, 5}, {1, 14}, {2, 3}, {2, 23}}}},
    {OpCode::SPACE_TO_BATCH_ND, {{{1, 6}, {1, 14}, {2, 3}, {2, 12}}}},
    {OpCode::SPACE_TO_DEPTH, {{{1, 5}, {1, 14}}}},
    {OpCode::SPARSE_TO_DENSE, {{{1, 9}, {1, 14}, {1, 15}}}},
    {OpCode::SPLIT, {{{1, 5}, {1, 14}, {1, 14}, {2, 3}, {2, 23}}}},
    {OpCode::SPLIT_V, {{{1, 13}, {2, 3}, {2, 23}}}},
    {OpCode::SQRT, {{{1, 10}, {2, 21}}}},
    {OpCode::SQUARE, {{{1, 12}}}},
    {OpCode::SQUARED_DIFFERENCE, {{{1, 13}, {2, 5}}}},
    {OpCode::SQUEEZE, {{{1, 6}, {2, 5}}}},
    {OpCode::STABLEHLO_ADD, {{{2, 16}}}},
    {OpCode::STABLEHLO_AND, {{{2, 17}}}},
    {OpCode::STABLEHLO_CASE, {{{2, 17}}}},
    {OpCode::STABLEHLO_CBRT, {{{2, 17}}}},
    {OpCode::STABLEHLO_COMPOSITE, {{{2, 17}}}},
    {OpCode::STABLEHLO_GATHER, {{{2, 16}}}},
    {OpCode::STABLEHLO_MAXIMUM, {{{2, 16}}}},
    {OpCode::STABLEHLO_MINIMUM, {{{2, 16}}}},
    {OpCode::STABLEHLO_MULTIPLY, {{{2, 16}}}},
    {OpCode::STABLEHLO_PAD, {{{2, 16}}}},
    {OpCode::STABLEHLO_REDUCE_WINDOW, {{{2, 16}}}},
    {OpCode::STABLEHLO_RNG_BIT_GENERATOR, {{{2, 15}}}},
    {OpCode::STABLEHLO_SCATTER, {{{2, 15}}}},
    {OpCode::STABLEHLO_SHIFT_LEFT, {{{2, 17}}}},
    {OpCode::STRIDED_SLICE, {{{1, 6}, {1, 14}, {2, 1}, {2, 2}, {2, 5}, {2, 6}, {2, 14}, {2, 14}}}},
    {OpCode::SUB, {{{1, 6}, {1, 14}, {2, 3}, {2, 4}, {2, 4}}}},
    {OpCode::SUM, {{{1, 10}, {1, 15}}}},
    {OpCode::SVDF, {{{1, 5}, {1, 14}, {2, 2}, {2, 3}}}},
    {OpCode::TANH, {{{1, 14}, {1, 14}, {2, 3}}}},
    {OpCode::TILE, {{{1, 10}, {2, 2}, {2, 8}}}},
    {OpCode::TOPK_V2, {{{1, 7}, {1, 14}, {2, 13}}}},
    {OpCode::TRANSPOSE, {{{1, 6}, {1, 14}, {1, 15}, {2, 3}, {2, 4}, {2, 12}, {2, 14}, {2, 22}, {2, 23}}}},
    {OpCode::TRANSPOSE_CONV, {{{1, 9}, {2, 2}, {2, 3}, {2, 13}, {2, 15}}}},
    {OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM, {{{1, 13}, {1, 14}, {2, 3}, {2, 12}}}},
    {OpCode::UNIDIRECTIONAL_SEQUENCE_RNN, {{{1, 14}, {1, 14}, {2, 3}}}},
    {OpCode::UNIQUE, {{{1, 14}}}},
    {OpCode::UNPACK, {{{1, 11}, {1, 14}, {2, 2}, {2, 3}, {2, 22}, {2, 23}}}},
    {OpCode::UNSORTED_SEGMENT_MAX, {{{2, 10}}}},
    {OpCode::UNSORTED_SEGMENT_MIN, {{{2, 11}}}},
    {OpCode::UNSORTED_SEGMENT_PROD, {{{2, 10}}}},
    {OpCode::UNSORTED_SEGMENT_SUM, {{{2, 10}}}},
    {OpCode::VAR_HANDLE, {{{2, 6}}}},
    {OpCode::WHERE, {{{1, 14}, {2, 8}}}},
    {OpCode::WHILE, {{{1, 15}}}},
    {OpCode::ZEROS_LIKE, {{{1, 12}}}},
});
// clang-format on

/// The whole numbers of "2.19.1"; none if the text is anything else.
std::vector<int> dotted_numbers(std::string_view text) {
  std::vector<int> numbers;
  while (true) {
    const std::string_view part = text.substr(0, text.find('.'));
    int number = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), number);
    if (error != std::errc() || end != part.data() + part.size() || part.starts_with('-')) {
      return {};
    }
    numbers.push_back(number);
    if (part.size() == text.size()) {
      return numbers;
    }
    text.remove_prefix(part.size() + 1);
  }
}

}  // namespace

std::optional<Release> parse_release(std::string_view text) {
  const std::vector<int> numbers = dotted_numbers(text);
  if (numbers.size() != 2 && numbers.size() != 3) {
    return std::nullopt;
  }
  return Release{numbers[0], numbers[1]};
}

std::string to_string(Release release) {
  return std::to_string(release.major) + "." + std::to_string(release.minor);
}

std::optional<Release> first_release(OpCode code, int version) {
  const auto* const history = std::ranges::find(histories, code, &History::code);
  if (history == histories.end() || version < 1 || version > static_cast<int>(max_versions)) {
    return std::nullopt;
  }
  const Release release = history->versions[version - 1];
  return release == never ? std::nullopt : std::optional(release);
}

}  // namespace tqlint
