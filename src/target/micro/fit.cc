#include "target/micro/fit.h"

#include <map>

#include <fmt/format.h>

#include "base/c_string.h"
#include "target/micro/arena.h"
#include "target/micro/gaps.h"
#include "target/micro/operators.h"

namespace tqlint {
namespace {

/// A builtin with no kernel has no line: there is nothing to register.
void add_resolver(const std::vector<const Operator*>& operators, Fit& fit) {
  std::map<std::string, std::string> calls;
  for (const Operator* op : operators) {
    if (const MicroKernel* kernel = micro_kernel(*op)) {
      calls.emplace(name_of(*op), fmt::format("{}()", kernel->registration));
    } else if (op->code == OpCode::CUSTOM) {
      calls.emplace(name_of(*op), fmt::format("AddCustom({}, your_registration)", c_string(op->custom_code)));
    }
  }
  // An array of no elements is not C++.
  fit.resolver = {
      fmt::format("tflite::MicroMutableOpResolver<{}> resolver;", std::max<size_t>(calls.size(), 1))};
  for (const auto& [name, call] : calls) {
    fit.operators.push_back(name);
    fit.resolver.push_back(fmt::format("resolver.{};", call));
  }
}

}  // namespace

Fit fit_micro(Model model, const Device& /*device*/) {
  Fit fit{.model = std::move(model), .device = "TFLite Micro"};
  std::vector<const Operator*> operators;
  for (const Place place : operator_places(fit.model)) {
    const Operator& op = fit.model.op(place);
    operators.push_back(&op);
    if (std::optional<MicroGap> gap = micro_gap(fit.model.subgraphs[place.subgraph], op)) {
      fit.obstacles.push_back({place, std::move(gap->reason)});
    }
  }
  add_resolver(operators, fit);
  fit.arena = micro_arena(fit.model);
  return fit;
}

void add_ethos_u_resolver(Fit& fit) {
  std::vector<const Operator*> operators;
  for (const Obstacle& obstacle : fit.obstacles) {
    operators.push_back(&fit.model.op(obstacle.op));
  }
  const Operator compiled{.code = OpCode::CUSTOM, .custom_code = "ethos-u"};
  if (operators.size() < operator_places(fit.model).size()) {
    operators.push_back(&compiled);
  }
  add_resolver(operators, fit);
}

}  // namespace tqlint
