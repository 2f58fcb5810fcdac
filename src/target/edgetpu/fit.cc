#include "target/edgetpu/fit.h"

#include <utility>

#include "target/edgetpu/operators.h"

namespace tqlint {

Fit fit_edgetpu(Model model, const Device& /*device*/) {
  Fit fit;
  fit.model = std::move(model);
  fit.device = "Edge TPU";
  for (const Place place : operator_places(fit.model)) {
    if (!edgetpu_has(fit.model.op(place).code)) {
      fit.obstacles.push_back({.op = place, .reason = "the Edge TPU has no such operator"});
    }
  }
  return fit;
}

}  // namespace tqlint
