#include "target/micro/gaps.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "base/text.h"
#include "model/extras.h"
#include "model/options.h"
#include "model/value.h"
#include "target/micro/operators.h"
#include "target/operation.h"
#include "target/resize_step.h"

namespace tqlint {
namespace {

using enum TensorType;
using Kind = MicroGap::Kind;
using Gap = std::optional<MicroGap>;

Gap variant_if(bool condition, std::string_view reason, std::string_view message = {}) {
  return condition ? Gap({Kind::variant, std::string(reason), std::string(message)}) : std::nullopt;
}

Gap data_type_gap(const MicroKernel& kernel, TensorType type) {
  if (kernel.types.empty() || std::ranges::count(kernel.types, type) > 0) {
    return std::nullopt;
  }
  std::vector<std::string> names;
  for (const TensorType taken : kernel.types) {
    names.push_back(name_of(taken));
  }
  const bool is_real = type == INT8 || type == INT16;
  const Kind kind = is_real ? Kind::type : Kind::variant;
  return MicroGap{
      type == UINT8 ? Kind::uint8 : kind,
      fmt::format("TFLite Micro's kernel takes {}, and not {}", listed(names, "or"), name_of(type))};
}

Gap padded_batch_gap(const Operation& operation, TensorType type) {
  if (operation.op().code != OpCode::SPACE_TO_BATCH_ND || type != INT8 || !may_add_margins(operation)) {
    return std::nullopt;
  }
  return MicroGap{
      Kind::type,
      "TFLite Micro's int8 kernel pads with whatever the arena holds, and not with the zero point"};
}

Gap resize_gap(const Operation& operation, TensorType type) {
  if ((type != INT8 && type != INT16) || !resizes_past_edge(operation)) {
    return std::nullopt;
  }
  return MicroGap{
      Kind::type,
      "TFLite Micro's integer kernel rounds its step, and at these sizes reads past the image's edge"};
}

Gap type_gap(const MicroKernel& kernel, const Operation& operation, TensorType type) {
  if (Gap gap = data_type_gap(kernel, type)) {
    return gap;
  }
  const Gap gap = padded_batch_gap(operation, type);
  return gap ? gap : resize_gap(operation, type);
}

Gap operand_gap(const MicroKernel& kernel, const Operation& operation) {
  for (const int position : kernel.int32_inputs) {
    if (const TensorType type = operation.input(position).type;
        operation.has_input(position) && type != INT32) {
      return MicroGap{Kind::index, fmt::format("its input {} is {}, and TFLite Micro takes only int32 there",
                                               position, name_of(type))};
    }
  }
  for (const int position : kernel.constant_inputs) {
    if (operation.has_input(position) && !operation.input(position).has_fixed_value()) {
      return MicroGap{
          Kind::computed,
          fmt::format("its input {} is computed as the model runs, and TFLite Micro needs a constant there",
                      position)};
    }
  }
  const auto has_elements = [](const Tensor* tensor) { return checked_element_count(tensor->shape) != 0; };
  if (std::ranges::any_of(operation.intermediates(), has_elements)) {
    return MicroGap{Kind::variant, "its intermediate tensors have a size, which TFLite Micro does not allow",
                    "Does not support intermediate tensor with non-zero size"};
  }
  const auto is_sparse = [&](size_t position) { return sparsity_of(operation.input(position)) != nullptr; };
  return variant_if(std::ranges::any_of(std::views::iota(size_t{0}, operation.op().inputs.size()), is_sparse),
                    "its weights are sparse, and TFLite Micro reads them as dense");
}

Gap rank_gap(const MicroKernel& kernel, const Operation& operation) {
  const bool is_float_prelu = kernel.code == OpCode::PRELU && operation.input(0).type == FLOAT32;
  const size_t most = is_float_prelu ? 4 : kernel.max_rank;
  const size_t rank = rank_of(operation);
  if (rank <= most) {
    return std::nullopt;
  }
  return MicroGap{
      Kind::rank,
      fmt::format("it works on {} dimensions, and TFLite Micro's kernel on at most {}", rank, most)};
}

Gap weights_gap(const MicroKernel& kernel, const Operation& operation) {
  const TensorType data = operation.input(kernel.data).type;
  const Tensor& weights = operation.input(1);
  if (data == FLOAT32 && weights.type != FLOAT32) {
    return MicroGap{Kind::hybrid,
                    fmt::format("it has {} weights and float32 activations, which TFLite Micro does not mix",
                                name_of(weights.type)),
                    "Hybrid models are not supported on TFLite Micro."};
  }
  const TensorType wanted = data == FLOAT32 || kernel.code == OpCode::BATCH_MATMUL ? data : INT8;
  const bool unpacks =
      micro_takes_packed(kernel.code, weights.type, data, weights.quantization.scales.size() == 1);
  return variant_if(weights.type != wanted && !unpacks,
                    fmt::format("it has {} weights and {} activations, which TFLite Micro does not mix",
                                name_of(weights.type), name_of(data)));
}

Gap conversion_gap(const Operation& operation) {
  const TensorType from = operation.input(0).type;
  const TensorType to = operation.output().type;
  bool is_taken = to == INT8 || to == INT16 || (to == INT32 && from != FLOAT32 && from != INT32);
  if (operation.op().code == OpCode::CAST) {
    is_taken = std::ranges::count(micro_kernel(operation.op())->types, to) > 0;
  } else if (from == UINT8 || to == UINT8) {
    is_taken = from == INT8 || to == INT8;
  }
  if (is_taken) {
    return std::nullopt;
  }
  return MicroGap{from == UINT8 || to == UINT8 ? Kind::uint8 : Kind::variant,
                  fmt::format("TFLite Micro's kernel does not turn {} into {}", name_of(from), name_of(to))};
}

Gap lstm_gap(const Operation& operation) {
  const auto has = [&](int position) { return operation.has_input(position); };
  constexpr std::array extras{9, 10, 11, 16, 17, 20, 21, 22, 23};
  const auto& options = options_of<schema::UnidirectionalSequenceLSTMOptionsT>(operation.op());
  const bool is_plain = operation.op().inputs.size() == 24 && has(1) && std::ranges::none_of(extras, has) &&
                        options.fused_activation_function == schema::ActivationFunctionType::TANH;
  return variant_if(
      !is_plain,
      "TFLite Micro has only the plain LSTM: four gates and tanh, with no peephole, projection or "
      "layer normalization");
}

Gap strided_slice_gap(const Operation& operation) {
  const auto& options = options_of<schema::StridedSliceOptionsT>(operation.op());
  return variant_if(options.ellipsis_mask != 0 || options.new_axis_mask != 0 || options.offset ||
                        operation.integers(1).size() != operation.input(0).shape.size(),
                    "TFLite Micro needs a start and an end for each axis, with no ellipsis and no new axis");
}

Gap reverse_gap(const Operation& operation) {
  std::vector<int64_t> axes = operation.integers(1);
  for (int64_t& axis : axes) {
    axis += axis < 0 ? std::ssize(operation.input(0).shape) : 0;
  }
  std::ranges::sort(axes);
  return variant_if(!axes.empty() && axes.back() - axes.front() >= std::ssize(axes),
                    "TFLite Micro reverses only axes that lie side by side",
                    "Non-contiguous `axes` not supported");
}

Gap own_gap(const MicroKernel& kernel, const Operation& operation) {
  const Operator& op = operation.op();
  const Quantization& in = operation.input(0).quantization;
  const Quantization& out = operation.output().quantization;
  switch (op.code) {
    case OpCode::BATCH_MATMUL:
    case OpCode::CONV_2D:
    case OpCode::DEPTHWISE_CONV_2D:
    case OpCode::FULLY_CONNECTED:
    case OpCode::PRELU:
    case OpCode::SVDF:
    case OpCode::TRANSPOSE_CONV:
      return weights_gap(kernel, operation);
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM: {
      const Gap gap = lstm_gap(operation);
      return gap ? gap : weights_gap(kernel, operation);
    }
    case OpCode::CAST:
    case OpCode::QUANTIZE:
      return conversion_gap(operation);
    case OpCode::DEQUANTIZE:
      return variant_if(in.scales.size() > 1,
                        "it has a scale for each channel, and TFLite Micro applies the first to all");
    case OpCode::ARG_MAX:
    case OpCode::ARG_MIN:
    case OpCode::SHAPE:
      return variant_if(operation.output().type != INT32,
                        fmt::format("its result is {}, and TFLite Micro gives only int32",
                                    name_of(operation.output().type)));
    case OpCode::CONCATENATION:
      return variant_if(op.inputs.size() > micro_most_joined,
                        fmt::format("it joins {} tensors, and TFLite Micro at most {}", op.inputs.size(),
                                    micro_most_joined),
                        "num_inputs <= kMaxInputNum was not true.");
    case OpCode::RELU6:
      return variant_if(in.scales != out.scales || in.zero_points != out.zero_points,
                        "its output has a scale of its own, which TFLite Micro ignores");
    case OpCode::REVERSE_V2:
      return reverse_gap(operation);
    case OpCode::STRIDED_SLICE:
      return strided_slice_gap(operation);
    default:
      return std::nullopt;
  }
}

}  // namespace

bool may_add_margins(const Operation& space_to_batch) {
  const std::vector<int64_t> paddings = space_to_batch.integers(2);
  return paddings.empty() || std::ranges::any_of(paddings, [](int64_t size) { return size != 0; });
}

bool micro_takes_packed(OpCode code, TensorType weights, TensorType activations, bool has_one_scale) {
  return weights == INT4 && activations == INT8 &&
         (code == OpCode::CONV_2D || code == OpCode::DEPTHWISE_CONV_2D ||
          (code == OpCode::FULLY_CONNECTED && has_one_scale));
}

Gap micro_gap(const Subgraph& graph, const Operator& op) {
  const MicroKernel* kernel = micro_kernel(op);
  if (kernel == nullptr) {
    const std::string code = op.code == OpCode::CUSTOM ? "CUSTOM" : name_of(op);
    return MicroGap{Kind::no_kernel, "TFLite Micro has no kernel for it",
                    fmt::format("Failed to get registration from op code {}", code)};
  }
  const Operation operation(graph, op);
  Gap gap = operand_gap(*kernel, operation);
  gap = gap ? gap : rank_gap(*kernel, operation);
  gap = gap ? gap : type_gap(*kernel, operation, operation.input(kernel->data).type);
  return gap ? gap : own_gap(*kernel, operation);
}

Gap micro_gap_in(TensorType activations, const Subgraph& graph, const Operator& op) {
  const MicroKernel* kernel = micro_kernel(op);
  const Operation operation(graph, op);
  if (kernel == nullptr || operation.input(kernel->data).type != FLOAT32) {
    return std::nullopt;
  }
  return type_gap(*kernel, operation, activations);
}

}  // namespace tqlint
