#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"
#include "ops/node.h"
#include "target/release.h"

namespace tqlint {

/// How an operator's float operands become integers. Its other operands stay as they are.
enum class IntegerForm {
  none,          ///< LiteRT has no working integer kernel.
  rescales,      ///< Each operand has a scale of its own.
  same_scale,    ///< The kernel moves or picks values without rescaling, so all operands share one scale.
  joins,         ///< Like `same_scale`, for an operator that lays unrelated tensors side by side.
  fixed_output,  ///< The output's scale and zero point are prescribed.
  passes_on,  ///< Control flow and variables: operands share scales with the tensors that they are tied to.
};

/// An input that is quantized symmetrically, and the bias that is added to its product with `data`.
struct WeightsInput {
  int weights;
  int data = 0;
  int bias = absent;
  int channel_axis = absent;   ///< Where the kernel takes a scale for each channel.
  bool bias_required = false;  ///< The integer kernel refuses to run without one, so zeros are supplied.
};

/// Why one operator cannot take a form that its kind has: "its exponent is not a constant". Else nothing.
/// `activations` is int8 or int16; the graph is the float one.
using Obstacle = std::optional<std::string> (*)(const Subgraph& graph, const Operator& op,
                                                TensorType activations);

struct QuantizationTraits {
  IntegerForm form = IntegerForm::none;
  bool int16 = false;  ///< LiteRT also has a working 16x8 kernel.
  Release int8_since;  ///< Where a kernel came later than the operator's version number tells.
  Release int16_since;
  std::vector<WeightsInput> weights;
  Affine fixed_int8;  ///< The output's, for `fixed_output`.
  Affine fixed_int16;
  Obstacle obstacle = nullptr;
  void (*adapt_options)(Operator& op,
                        TensorType activations) = nullptr;  ///< Where a kernel needs an option set.
  std::string_view remark;  ///< For the manual: the evidence where the converter and the kernels disagree.
};

}  // namespace tqlint
