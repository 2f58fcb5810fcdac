#include "quantize/pin.h"

#include <cmath>

#include "model/options.h"
#include "ops/support/encoding.h"
#include "ops/support/trained_grid.h"
#include "quantize/groups.h"
#include "quantize/plan.h"

namespace tqlint {

Pin pin_like(const Tensor& stored) {
  const TensorType type = group_type(stored.type);
  Affine affine = affine_of(stored);
  affine.zero_point -= stored.type == TensorType::UINT8 ? 128 : 0;
  const Bounds<float> held = real_bounds_of(stored);
  return {{held.low, held.high}, type, affine};
}

Pin trained_pin(const Operator& op) {
  const auto& options = options_of<schema::FakeQuantOptionsT>(op);
  const TrainedGrid grid = trained_grid(options);
  const Range range{grid.range().low, grid.range().high};
  if (options.num_bits != 8 || !(grid.scale > 0)) {
    return {range};
  }
  return {range, TensorType::INT8, {grid.scale, static_cast<int32_t>(grid.zero) - 128}};
}

Affine pinned_affine(const Pin& pin, TensorType type) {
  return type == pin.type ? pin.affine : affine_for({type}, pin.range);
}

}  // namespace tqlint
