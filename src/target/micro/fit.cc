#include "target/micro/fit.h"

#include <map>

#include <fmt/format.h>

#include "target/micro/operators.h"

namespace tqlint {

Fit fit_micro(Model model, const Device& /*device*/) {
  Fit fit{.model = std::move(model), .device = "TFLite Micro"};
  std::map<std::string, std::string_view> registrations;
  for (const Place place : operator_places(fit.model)) {
    const Operator& op = fit.model.op(place);
    if (const std::string_view registration = micro_registration(op); !registration.empty()) {
      registrations.emplace(name_of(op), registration);
    } else {
      fit.obstacles.push_back({place, "TFLite Micro has no kernel for it"});
    }
  }
  fit.resolver.push_back(fmt::format("tflite::MicroMutableOpResolver<{}> resolver;", registrations.size()));
  for (const auto& [name, registration] : registrations) {
    fit.operators.push_back(name);
    fit.resolver.push_back(fmt::format("resolver.{}();", registration));
  }
  return fit;
}

}  // namespace tqlint
