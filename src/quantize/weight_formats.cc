#include "quantize/weight_formats.h"

#include <algorithm>

#include "model/width.h"
#include "ops/table.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// A float32 scale and an int64 zero point.
constexpr size_t channel_bytes = 12;
constexpr size_t block_bytes = 2;

bool is_float_constant(const Subgraph& graph, int tensor) {
  return tensor != absent && graph.tensors[tensor].is_constant() &&
         graph.tensors[tensor].type == TensorType::FLOAT32;
}

size_t scale_count(const Tensor& weights, const WeightsInput& use, WeightFormat format) {
  const int axis = scale_axis(weights, use, format);
  return axis == absent ? 1 : weights.shape[axis];
}

size_t bytes_of_weights(const Tensor& weights, const WeightsInput& use, WeightFormat format) {
  const size_t count = element_count(weights.shape);
  const size_t bits = use.bits > 8 ? 16 : format.bits;
  const bool has_blocks = format.granularity == Granularity::per_block;
  return (((count * bits) + 7) / 8) + (has_blocks ? count / weights_block * block_bytes
                                                  : scale_count(weights, use, format) * channel_bytes);
}

}  // namespace

DynamicForm dynamic_form_of(const Subgraph& graph, const Operator& op) {
  const QuantizationTraits traits = definition_of(op).quantization.refined_for(op);
  DynamicForm form =
      traits.dynamic_form != nullptr ? traits.dynamic_form(graph, op) : DynamicForm{op, traits.weights};
  std::erase_if(form.weights, [&](const WeightsInput& use) {
    return use.bits > 8 || !is_float_constant(graph, form.op.input(use.weights)) ||
           form.op.input(use.data) == absent;
  });
  return form;
}

std::optional<std::string> weights_obstacle(const Subgraph& graph, const Operator& op, Scheme scheme,
                                            const Config& config) {
  const DynamicForm form = dynamic_form_of(graph, op);
  const Operator& written = scheme.is_dynamic() ? form.op : op;
  const std::vector<WeightsKernel>& kernels = definition_of(written).quantization.weights_kernels;
  const auto kernel = std::ranges::find_if(kernels, [&](const WeightsKernel& one) {
    return one.activations == scheme.activations && one.bits == scheme.weights.bits &&
           one.has_blocks == (scheme.weights.granularity == Granularity::per_block);
  });
  const std::string what = fmt::format("kernel for int{} weights with {} activations", scheme.weights.bits,
                                       activations_name(scheme));
  if (kernel == kernels.end() || form.weights.empty() || !form.has_kernel) {
    return fmt::format("LiteRT has no working {}", what);
  }
  const WeightsInput& use = form.weights.front();
  const Tensor& weights = graph.tensors[form.op.input(use.weights)];
  const size_t scales = scale_count(weights, use, scheme.weights);
  const auto target_takes = [&](bool has_one_scale) {
    const auto takes = traits_of(config.device).takes_packed;
    return takes != nullptr &&
           takes(written.code, type_for_bits(scheme.weights.bits), scheme.activations, has_one_scale);
  };
  if (scheme.weights.bits < 8 && !target_takes(scales == 1)) {
    return fmt::format("the target has no {}{}", what,
                       target_takes(true) ? " and a scale for each channel" : "");
  }
  if (kernel->since > config.runtime) {
    return fmt::format("its {} needs runtime {}, and --runtime-version is {}", what, to_string(kernel->since),
                       to_string(config.runtime));
  }
  if (scheme.weights.bits < 8 && scheme.is_dynamic() && scales == 1) {
    return "it has one scale in all, at which XNNPACK's 4-bit kernel fails in some releases";
  }
  if (element_count(weights.shape) / std::max<size_t>(scales, 1) % kernel->row_multiple != 0) {
    return fmt::format("its {} takes each channel's weights in multiples of {}", what, kernel->row_multiple);
  }
  return std::nullopt;
}

bool has_channels(const Tensor& weights, int axis) {
  constexpr int most_channels = 1 << 24;  // No bytes vouch for the shape of computed weights.
  return axis != absent && axis < std::ssize(weights.shape) && weights.shape[axis] >= 0 &&
         weights.shape[axis] <= most_channels;
}

int scale_axis(const Tensor& weights, const WeightsInput& use, WeightFormat format) {
  const bool is_dense = weights.shape.size() <= 2;
  const bool per_tensor = format.granularity == Granularity::per_tensor ||
                          (format.granularity == Granularity::per_tensor_if_dense && is_dense);
  return has_channels(weights, use.channel_axis) && !per_tensor ? use.channel_axis : absent;
}

WeightFormat stored_format(const Subgraph& graph, const Operator& op, WeightFormat format) {
  const DynamicForm form = dynamic_form_of(graph, op);
  if (form.weights.empty()) {
    return {.granularity = Granularity::per_tensor};
  }
  const WeightsInput& use = form.weights.front();
  const bool has_one_scale = scale_axis(graph.tensors[form.op.input(use.weights)], use, format) == absent;
  return {format.bits,
          has_one_scale ? Granularity::per_tensor : std::min(format.granularity, Granularity::per_channel)};
}

size_t weight_bytes(const Subgraph& graph, const Operator& op, Scheme scheme) {
  DynamicForm form{op};
  if (scheme.is_dynamic()) {
    form = dynamic_form_of(graph, op);
  } else if (scheme != float_scheme) {
    form.weights = definition_of(op).quantization.refined_for(op).weights;
  }
  size_t bytes = 0;
  for (int position = 0; position < std::ssize(form.op.inputs); ++position) {
    if (!is_float_constant(graph, form.op.inputs[position])) {
      continue;
    }
    const Tensor& constant = graph.tensors[form.op.inputs[position]];
    const size_t count = element_count(constant.shape);
    const auto as_weights = std::ranges::find(form.weights, position, &WeightsInput::weights);
    const auto as_bias = std::ranges::find(form.weights, position, &WeightsInput::bias);
    if (as_weights != form.weights.end()) {
      bytes += bytes_of_weights(constant, *as_weights, scheme.weights);
    } else if (as_bias != form.weights.end() && !scheme.is_dynamic()) {
      const int weights = form.op.input(as_bias->weights);
      bytes += count * (scheme.activations == TensorType::INT16 ? sizeof(int64_t) : sizeof(int32_t));
      bytes += channel_bytes *
               (weights == absent ? 1 : scale_count(graph.tensors[weights], *as_bias, scheme.weights));
    } else {
      bytes += count * element_size(scheme.activations);
    }
  }
  return bytes;
}

}  // namespace tqlint
