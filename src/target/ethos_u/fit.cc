#include "target/ethos_u/fit.h"

#include <utility>

#include "target/ethos_u/operators.h"

namespace tqlint {

Fit fit_ethos_u(Model model, const Device& device) {
  Fit fit;
  fit.model = std::move(model);
  fit.device = device.ethos_u == EthosU::u85   ? "Ethos-U85"
               : device.ethos_u == EthosU::u65 ? "Ethos-U65"
                                               : "Ethos-U55";
  for (const Place place : operator_places(fit.model)) {
    if (!ethos_u_has(device.ethos_u, fit.model.op(place).code)) {
      fit.obstacles.push_back({.op = place, .reason = "the NPU has no such operator"});
    }
  }
  return fit;
}

}  // namespace tqlint
