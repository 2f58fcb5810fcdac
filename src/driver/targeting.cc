#include "driver/targeting.h"

#include <algorithm>

#include "ops/table.h"
#include "rewrite/avoid_traps.h"
#include "rules/catalogue.h"
#include "rules/support/operators.h"
#include "target/edgetpu/fit.h"
#include "target/edgetpu/operators.h"
#include "target/ethos_u/fit.h"
#include "target/ethos_u/operators.h"
#include "target/micro/fit.h"
#include "target/micro/operators.h"

namespace tqlint {
namespace {

std::optional<Fit> fit_of(const Model& model, const Device& device) {
  switch (device.target) {
    case Target::micro:
      return fit_micro(model, device);
    case Target::edgetpu:
      return fit_edgetpu(model, device);
    case Target::ethos_u: {
      Fit fit = fit_ethos_u(model, device);
      add_ethos_u_resolver(fit);
      return fit;
    }
    case Target::litert:
      break;
  }
  return std::nullopt;
}

bool micro_takes(OpCode code, TensorType type) {
  const MicroKernel* kernel = micro_kernel({.code = code});
  return kernel != nullptr && (kernel->types.empty() || std::ranges::count(kernel->types, type) > 0);
}

bool device_has(const Config& recipe, OpCode code) {
  const Device& device = recipe.device;
  switch (device.target) {
    case Target::micro:
      return micro_takes(code, recipe.scheme.activations);
    case Target::edgetpu:
      return edgetpu_has(code);
    case Target::ethos_u:
      return micro_has(code) || ethos_u_has(device.ethos_u, code);
    case Target::litert:
      break;
  }
  return true;
}

bool runtime_has(const Config& recipe, const OpDefinition& definition) {
  const QuantizationTraits& traits = definition.quantization;
  const bool is_wide = recipe.scheme.activations == TensorType::INT16;
  const Release since = std::max(is_wide ? traits.int16_since : traits.int8_since,
                                 first_release(definition.code, 1).value_or(Release{}));
  return (traits.int16 || !is_wide) && since <= recipe.runtime;
}

std::string trap_remark(const AvoidedTrap& avoided, const Model& model) {
  const Trap& trap = *avoided.trap;
  return fmt::format(
      "For {}, {}{} is written {}, because {}. That changes no result, and --ignore {} leaves it as it is.",
      name_of(trap.kernels), operator_text(model, avoided.operators.front()),
      and_more(avoided.operators.size(), "operator"), avoided.form, trap.condition, rule_for(trap.kernels));
}

}  // namespace

Config recipe_of(const Settings& settings) {
  Config recipe = settings.recipe;
  // Older builds of Micro and of ESP-NN get a dense layer with a scale for each channel wrong, and say
  // nothing.
  const bool is_micro = recipe.device.target == Target::micro;
  recipe.scheme.weights.granularity = settings.per_tensor.value_or(
      is_micro ? Granularity::per_tensor_if_dense : recipe.scheme.weights.granularity);
  if (recipe.device.target == Target::edgetpu) {
    recipe.runtime = std::min(recipe.runtime, edgetpu_release);
  }
  return recipe;
}

void judge_fit(const Model& quantized, Subject& subject) {
  if (std::optional<Fit> fit = fit_of(quantized, subject.recipe.device)) {
    subject.fit = std::make_shared<const Fit>(std::move(*fit));
  }
}

std::vector<std::string> suit_kernels(const Settings& settings, const Subject& subject,
                                      Quantized& quantized) {
  Rewritten rewritten = avoid_traps(std::move(quantized.model), subject.prepared, subject.recipe.device,
                                    settings.policy.ignored);
  PerTensor<int> partners(rewritten.model, absent);
  for (const Place place : tensor_places(rewritten.model)) {
    if (const int source = rewritten.sources[place]; source != absent) {
      partners[place] = quantized.partners[{place.subgraph, source}];
    }
  }
  quantized = {std::move(rewritten.model), std::move(partners)};
  std::vector<std::string> remarks;
  for (const AvoidedTrap& avoided : rewritten.avoided) {
    remarks.push_back(trap_remark(avoided, subject.model));
  }
  if (rewritten.pins_batch) {
    remarks.emplace_back("For that, its open batch size is pinned to 1, which is what TFLite Micro runs.");
  }
  return remarks;
}

void lint_for_target(const Model& quantized, Subject& subject, LintResults& results) {
  judge_fit(quantized, subject);
  for (const Rule& rule : all_rules()) {
    // The rules about ranges look for suspects in a float model.
    if (std::ranges::count(range_rules(), rule.id, &Rule::id) == 0) {
      run_rules({&rule, 1}, Stage::target, subject, results);
    }
  }
}

std::vector<OpCode> unwanted_operators(const Config& recipe) {
  std::vector<OpCode> unwanted;
  for (const OpDefinition& definition : all_definitions()) {
    if (!device_has(recipe, definition.code) || !runtime_has(recipe, definition)) {
      unwanted.push_back(definition.code);
    }
  }
  return unwanted;
}

}  // namespace tqlint
