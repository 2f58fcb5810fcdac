#include "quantize/pixels.h"

#include <cmath>

#include "dataset/conventions.h"

namespace tqlint {

std::optional<Affine> pixel_affine(const Model& model, Place input) {
  const std::optional<Normalization> declared = declared_normalization(model, input);
  if (!declared || !is_uniform(*declared) || !is_declared_image(model, input)) {
    return std::nullopt;
  }
  const float scale = 1 / declared->deviation.front();
  const float zero_point = std::round(declared->mean.front());
  if (!std::isnormal(scale) || scale < 0 || zero_point < 0 || zero_point > 255) {
    return std::nullopt;
  }
  return Affine{scale, static_cast<int32_t>(zero_point)};
}

}  // namespace tqlint
