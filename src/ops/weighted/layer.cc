#include "ops/weighted/layer.h"

#include <algorithm>
#include <memory>

#include "base/files.h"
#include "base/text.h"
#include "model/extras.h"
#include "ops/kernel_cache.h"
#include "ops/support/stored_weights.h"
#include "simd/convert.h"

namespace tqlint {
namespace {

/// Packing pads the channels to whole vectors and may widen each weight.
constexpr size_t max_packed_bytes = 4 * max_tensor_bytes;

/// The axis, if each output along it reads three neighbouring inputs through the filter's taps in their
/// order.
std::optional<simd::SmallConvolution::Axis> as_three_taps(const Geometry& geometry, size_t axis) {
  const Sweep& sweep = geometry.passes.front()[axis];
  if (sweep.taps.size() != 3 || sweep.input_step != 1 || sweep.count != geometry.output[axis]) {
    return std::nullopt;
  }
  const int64_t origin = sweep.taps.front().offset;
  for (int tap = 0; tap < 3; ++tap) {
    if (sweep.taps[tap].index != tap || sweep.taps[tap].offset != origin + tap) {
      return std::nullopt;
    }
  }
  return {{.input = geometry.input[axis], .output = sweep.count, .padding = -origin}};
}

std::optional<simd::SmallConvolution> as_small_convolution(const Geometry& geometry,
                                                           const LayerNumbers& numbers) {
  const bool is_flat = geometry.input[0] == 1 && geometry.output[0] == 1;
  const bool is_channels_first =
      geometry.filter.input_channel == 1 && geometry.filter.output_channel == 9 * geometry.input_channels;
  if (!is_flat || !is_channels_first || geometry.groups != 1 || geometry.passes.size() != 1) {
    return std::nullopt;
  }
  const auto down = as_three_taps(geometry, 1);
  const auto across = as_three_taps(geometry, 2);
  if (!down || !across) {
    return std::nullopt;
  }
  return {
      {numbers.input, numbers.weights, *down, *across, geometry.input_channels, geometry.output_channels}};
}

/// Nothing for a layer that is not in float, or whose constants are not the model's own bytes.
std::optional<KernelCache::Key> cache_key(const Node& node, const LayerRules& rules) {
  const auto is_stored_float = [](const Operand& operand) {
    return operand.type == TensorType::FLOAT32 && operand.data != nullptr &&
           operand.data == operand.tensor->data.data();
  };
  const Operand& data = node.input(rules.inputs.data);
  const Operand& weights = node.input(rules.inputs.weights);
  const bool has_bias = rules.inputs.bias != absent && node.has_input(rules.inputs.bias);
  if (data.type != TensorType::FLOAT32 || !is_stored_float(weights) ||
      node.has_input(rounded_weights_input) ||
      (has_bias && !is_stored_float(node.input(rules.inputs.bias)))) {
    return std::nullopt;
  }
  const std::byte* const bias = has_bias ? node.input(rules.inputs.bias).data : nullptr;
  return {{node.op.code, node.op.options, std::string(node.op.custom_options.text()), weights.data, bias,
           data.shape, weights.shape, node.output().shape}};
}

}  // namespace

Layer::Layer(const Node& node, const LayerRules& rules, const Geometry& geometry, LayerParts parts)
    : rules_(rules),
      parts_(parts),
      numbers_(layer_numbers(node, rules, geometry.output_channels)),
      input_count_(geometry.input_count()),
      output_count_(geometry.output_count()),
      input_size_(element_size(node.input(rules.inputs.data).type)),
      output_size_(element_size(node.output().type)),
      stored_filter_bytes_(node.input(rules.inputs.weights).count() / parts.filters *
                           size_of(numbers_.weights.element)) {
  const bool has_bias = rules.inputs.bias != absent && node.has_input(rules.inputs.bias);
  const Operand* bias = has_bias ? &node.input(rules.inputs.bias) : nullptr;
  bias_size_ = has_bias ? element_size(bias->type) : 0;
  has_constant_weights_ = node.input(rules.inputs.weights).known() && (!has_bias || bias->known());
  if (node.has_input(rounded_weights_input)) {
    const Operand& weights = node.input(rules.inputs.weights);
    const Operand& rounded = node.input(rounded_weights_input);
    require(weights.type == TensorType::FLOAT32 && has_constant_weights_ && rounded.tensor->is_constant() &&
                rounded.count() == weights.count() && tensor_scales_of(*rounded.tensor) == nullptr,
            "it has too many inputs");
    rounded_weights_ = rounded.tensor;
  }

  const std::optional<simd::SmallConvolution> small = as_small_convolution(geometry, numbers_);
  if (small && has_constant_weights_) {
    const std::byte* const weights = node.input(rules.inputs.weights).data;
    if (simd::Winograd::suits(*small, weights)) {
      staged_bytes_ = winograd_.emplace(*small).scratch_bytes();
    }
    release_pages({weights, stored_filter_bytes_});
  }
  for (const PerAxis<Sweep>& sweeps : geometry.passes) {
    const Pass& pass = passes_.emplace_back(geometry, sweeps, numbers_.input, numbers_.weights);
    packed_filter_bytes_ += pass.packed_bytes();
    staged_bytes_ = std::max(staged_bytes_, pass.scratch_bytes());
  }
  require<Unsupported>(packed_filter_bytes_ <= max_packed_bytes / parts.filters,
                       "its weights, laid out for running, pass the limit of {}",
                       byte_count(max_packed_bytes));
  if (winograd_) {
    winograd_packing_.reserve(winograd_->packed_bytes());
  } else if (has_constant_weights_) {
    packing_.reserve(parts.filters * packed_filter_bytes_);
  }
}

void Layer::pack(const std::byte* weights, const std::byte* bias, std::byte* packed,
                 simd::Share share) const {
  for (size_t filter = 0; filter < parts_.filters; ++filter) {
    const StoredWeights stored{weights + filter * stored_filter_bytes_, is_hybrid() ? nullptr : bias,
                               bias_size_};
    for (const Pass& pass : passes_) {
      pass.pack(stored, packed, share);
      packed += pass.packed_bytes();
    }
  }
}

Layer::Workspace Layer::start(const Call& call) const {
  const std::byte* bias = bias_size_ != 0 ? call.inputs[rules_.inputs.bias]->data : nullptr;
  Workspace workspace{.weights = call.inputs[rules_.inputs.weights]->data,
                      .bias = bias,
                      .staged = call.host.scratch(staged_bytes_)};
  if (!has_constant_weights_) {
    std::byte* packed = call.host.scratch(parts_.filters * packed_filter_bytes_);
    pack(workspace.weights, bias, packed, {});
    workspace.packed = packed;
  }
  if (numbers_.has_blocks) {
    workspace.rounded_input = call.scratch<float>(input_count_).data();
  }
  if (is_hybrid() || numbers_.has_blocks) {
    workspace.hybrid_input = call.scratch<int16_t>(input_count_).data();
    workspace.hybrid_scales = call.scratch<float>(parts_.hybrid_rows).data();
  }
  return workspace;
}

const std::byte* Layer::packed_once(SharedPacking& packing, size_t bytes, const Workspace& workspace,
                                    const PackWeights& pack_weights) const {
  return packing.get(bytes, [&](std::byte* packed, simd::Share share) {
    if (rounded_weights_ == nullptr) {
      pack_weights(workspace.weights, packed, share);
    } else if (share.index == 0) {
      pack_weights(Bytes::of(real_weights({}, *rounded_weights_)).data(), packed, {});
    }
    // Runs read only the packed weights, so the stored ones need not stay in memory. Share 0 is taken last.
    if (share.index == 0) {
      release_pages({workspace.weights, parts_.filters * stored_filter_bytes_});
    }
  });
}

const std::byte* Layer::packed_for_passes(const Workspace& workspace) const {
  if (!has_constant_weights_) {
    return workspace.packed;
  }
  return packed_once(packing_, parts_.filters * packed_filter_bytes_, workspace,
                     [&](const std::byte* weights, std::byte* packed, simd::Share share) {
                       pack(weights, workspace.bias, packed, share);
                     });
}

const std::byte* Layer::packed_for_winograd(const Workspace& workspace) const {
  const simd::Winograd& winograd = winograd_.value();
  return packed_once(winograd_packing_, winograd.packed_bytes(), workspace,
                     [&](const std::byte* weights, std::byte* packed, simd::Share share) {
                       winograd.pack(weights, workspace.bias, packed, share);
                     });
}

void Layer::run_passes(const Workspace& workspace, const std::byte* input, std::byte* output,
                       size_t filter) const {
  const PassOperands operands{
      .input = input,
      .output = output,
      .output_size = output_size_,
      .finish = {.low = numbers_.clamp.low,
                 .high = numbers_.clamp.high,
                 .requantizer = numbers_.requantizer ? &*numbers_.requantizer : nullptr},
      .scratch = workspace.staged};
  if (winograd_ &&
      winograd_->run(packed_for_winograd(workspace), input, output, operands.finish, workspace.staged)) {
    return;
  }
  const std::byte* packed = packed_for_passes(workspace) + filter * packed_filter_bytes_;
  for (const Pass& pass : passes_) {
    pass.run(packed, operands);
    packed += pass.packed_bytes();
  }
}

void Layer::run(const Workspace& workspace, const std::byte* input, std::byte* output, size_t filter) const {
  if (!is_hybrid() && !numbers_.has_blocks) {
    return run_passes(workspace, input, output, filter);
  }
  const size_t inputs = input_count_ / parts_.hybrid_rows;
  const size_t outputs = output_count_ / parts_.hybrid_rows;
  for (size_t row = 0; row < parts_.hybrid_rows; ++row) {
    const std::span reals(reinterpret_cast<const float*>(input) + row * inputs, inputs);
    workspace.hybrid_scales[row] =
        quantize_on_the_fly(reals, rules_.hybrid, workspace.hybrid_input + row * inputs);
    if (numbers_.has_blocks) {
      simd::decode(workspace.hybrid_input + row * inputs, workspace.hybrid_scales[row], 0, inputs,
                   workspace.rounded_input + row * inputs);
    }
  }
  if (numbers_.has_blocks) {
    return run_passes(workspace, reinterpret_cast<const std::byte*>(workspace.rounded_input), output, filter);
  }
  run_passes(workspace, reinterpret_cast<const std::byte*>(workspace.hybrid_input), output, filter);
  for (size_t row = 0; row < parts_.hybrid_rows; ++row) {
    scale_sums_back({reinterpret_cast<float*>(output) + row * outputs, outputs}, workspace.hybrid_scales[row],
                    numbers_.hybrid_scales, reinterpret_cast<const float*>(workspace.bias), numbers_.clamp);
  }
}

Kernel layer_kernel(const Node& node, const LayerRules& rules, const Geometry& geometry, LayerParts parts) {
  if (node.output().count() == 0) {
    return [](const Call&) {};
  }
  const std::optional<KernelCache::Key> key = node.cache != nullptr ? cache_key(node, rules) : std::nullopt;
  if (key && node.cache->kernels.contains(*key)) {
    return node.cache->kernels.at(*key);
  }
  const size_t items = node.output().count() / geometry.output_count();
  const auto layer = std::make_shared<const Layer>(node, rules, geometry, parts);
  Kernel kernel = [layer, items, data = rules.inputs.data](const Call& call) {
    const Layer::Workspace workspace = layer->start(call);
    for (size_t item = 0; item < items; ++item) {
      layer->run(workspace, call.inputs[data]->data + item * layer->input_bytes(),
                 call.outputs[0]->data + item * layer->output_bytes());
    }
  };
  if (key) {
    node.cache->kernels.emplace(*key, kernel);
  }
  return kernel;
}

}  // namespace tqlint
