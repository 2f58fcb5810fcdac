#include "quantize/stored_data.h"

#include <cmath>
#include <limits>

#include "ops/support/encoding.h"
#include "quantize/channels.h"

namespace tqlint {
namespace {

Bytes encode_constant(const Tensor& tensor) {
  const Quantization& parameters = tensor.quantization;
  const Channels channels =
      channels_of(tensor.shape, parameters.scales.size() > 1 ? parameters.axis : absent);
  const size_t size = element_size(tensor.type);
  const Value stored = make_value(tensor.type, tensor.shape);
  Value run{tensor.type, {static_cast<int>(channels.run)}};
  for_each_run(channels, [&](size_t channel, size_t start) {
    const Affine affine{parameters.scales[channel], static_cast<int32_t>(parameters.zero_points[channel])};
    run.data = stored.data + (start * size);
    encode(tensor.data.as<float>().subspan(start, channels.run), affine, run);
  });
  return {stored.owner, stored.bytes()};
}

template <class T>
Bytes encode_bias(const Tensor& bias) {
  const std::vector<float>& scales = bias.quantization.scales;
  const double limit = std::min(static_cast<double>(std::numeric_limits<T>::max()), 0x1p62);
  std::vector<T> stored(element_count(bias.shape));
  for (size_t i = 0; i < stored.size(); ++i) {
    const double steps = double{bias.data.as<float>()[i]} / scales[i % scales.size()];
    stored[i] = std::isnan(steps) ? 0 : static_cast<T>(std::clamp(std::round(steps), -limit, limit));
  }
  return Bytes::of(std::move(stored));
}

}  // namespace

Bytes encode_data(const Tensor& tensor, Slot::Role role) {
  if (role != Slot::Role::bias) {
    return encode_constant(tensor);
  }
  return tensor.type == TensorType::INT64 ? encode_bias<int64_t>(tensor) : encode_bias<int32_t>(tensor);
}

}  // namespace tqlint
