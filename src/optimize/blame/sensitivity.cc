#include "optimize/blame/sensitivity.h"

#include <algorithm>

#include "base/shell.h"
#include "measure/jackknife.h"
#include "measure/measure.h"
#include "optimize/layer_patterns.h"
#include "quantize/assign.h"
#include "runtime/failure.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

constexpr size_t most_flags = 16;

/// Less than this may be chance, even where it crosses the limit.
constexpr double least_gain_db = 1;

Place float_tensor_of(const Quantized& quantized, const OutputMeasurement& output) {
  return {output.port.tensor.subgraph, quantized.partners[output.port.tensor]};
}

/// Leaves the region's inputs or outputs in float, since an integer one would round them after all.
void free_ports(const Model& model, const Region& region, Side side, Recipe& recipe,
                std::vector<std::string>& flags) {
  const bool is_input = side == Side::inputs;
  std::vector<Named<TensorType>>& types = is_input ? recipe.input_types : recipe.output_types;
  const std::vector<Entry> entries = entries_of(model);
  for (const Entry& entry : entries) {
    const std::vector<Port>& ports = is_input ? entry.inputs : entry.outputs;
    for (const Port& port : ports) {
      const TensorType* asked = value_for(types, model, entry, port);
      if (!region.tensors.contains(port.tensor) || (asked != nullptr && *asked == TensorType::FLOAT32)) {
        continue;
      }
      const std::string name = entries.size() > 1 ? entry.key + ":" + port.name : port.name;
      const bool needs_name = entries.size() > 1 || ports.size() > 1 || asked != nullptr;
      types.push_back({name, TensorType::FLOAT32});
      flags.push_back(fmt::format("--{}-type {}", is_input ? "input" : "output",
                                  for_shell(needs_name ? name + "=float32" : "float32")));
    }
  }
}

size_t count_fallbacks(const Model& model, const Recipe& recipe) {
  size_t count = 0;
  for (const std::vector<Precision>& row : assign(model, recipe).precisions) {
    count += std::ranges::count(row, Precision::Reason::fallback, &Precision::reason);
  }
  return count;
}

}  // namespace

Trials::Trials(const Setup& setup)
    : setup_(setup), roundings_(roundings_of(setup.reference, setup.quantized)) {
  for (const Damage& damage : find_damage(setup.measurements, setup.budget)) {
    damaged_.insert(float_tensor_of(setup.quantized, setup.measurements.outputs[damage.output]));
  }
  baseline_ = run(setup.quantized).value_or(Standings{});
}

bool Trials::accounts_for_damage(Place output, const Standing& alone) const {
  return alone.db < std::max(limit_db(setup_.budget), baseline_.at(output).db + telling_db);
}

bool Trials::surely_accounts_for_damage(Place output, const Standing& alone) const {
  const Standing& whole = baseline_.at(output);
  return alone.db + standard_error(alone.jackknife) < limit_db(setup_.budget) ||
         alone.db + standard_error_of_difference(alone.jackknife, whole.jackknife) < whole.db + telling_db;
}

std::optional<Standings> Trials::run(const Quantized& variant) const {
  try {
    Standings standings;
    for (const OutputMeasurement& output :
         measure_outputs(setup_.reference, variant, setup_.profile.samples, rounding_of(setup_.recipe.device),
                         setup_.workers)) {
      if (const Place tensor = float_tensor_of(variant, output);
          output.is_judged && damaged_.contains(tensor)) {
        // Several outputs of a tail may come from one of the model's.
        const Standing standing = standing_of(output, setup_.budget);
        if (!standings.contains(tensor) || standing.db < standings[tensor].db) {
          standings[tensor] = standing;
        }
      }
    }
    return standings;
  } catch (const OperatorError&) {
    return std::nullopt;
  }
}

std::optional<Standings> Trials::run(const Recipe& recipe) const {
  if (setup_.ranges == nullptr) {
    return std::nullopt;
  }
  const Layout layout = assign(setup_.reference, recipe);
  return run(apply(layout, plan(layout, *setup_.ranges)));
}

std::optional<Standings> Trials::rounding_only(std::span<const Place> tensors, Clipping clipping) const {
  return run(with_only_rounded(setup_.reference, roundings_, tensors, clipping));
}

std::optional<Standings> Trials::quantizing_only(const Region& region) const {
  Recipe recipe = setup_.recipe;
  recipe.input_types = {{"", TensorType::FLOAT32}};
  recipe.output_types = recipe.input_types;
  for (const Place place : operator_places(setup_.reference)) {
    if (!region.operators.contains(place)) {
      recipe.precisions[place] = TensorType::FLOAT32;
    }
  }
  return run(recipe);
}

std::optional<Relief> Trials::relief_from(const Recipe& recipe, std::vector<std::string> flags) const {
  const std::optional<Standings> standings = run(recipe);
  if (!standings || standings->empty()) {
    return std::nullopt;
  }
  const auto gain = [&](const auto& output) { return output.second.db - baseline_.at(output.first).db; };
  const auto best = std::ranges::max_element(*standings, {}, gain);
  const double limit = limit_db(setup_.budget);
  Relief relief{.output = best->first, .before = baseline_.at(best->first), .after = best->second};
  const bool crosses = relief.before.db < limit && relief.after.db >= limit;
  // Less noise is of no use while it is still as large as the signal.
  relief.helps = gain(*best) >= (crosses ? least_gain_db : telling_db) && relief.after.db >= telling_db;
  relief.heals = relief.helps && std::ranges::all_of(*standings, [&](const auto& output) {
                   return output.second.db >= limit;
                 });
  if (flags.size() <= most_flags) {
    relief.flags = std::move(flags);
  }
  return relief;
}

std::optional<Relief> Trials::keeping_in_float(const Region& region) const {
  if (setup_.ranges == nullptr) {
    return std::nullopt;
  }
  Recipe recipe = setup_.recipe;
  std::vector<std::string> flags;
  const LayerPatterns patterns(setup_.reference);
  for (const std::string& pattern : patterns.patterns_for(region.operators)) {
    flags.push_back("--keep-float " + for_shell(pattern));
    for (const Place place : patterns.operators_named(pattern)) {
      recipe.precisions[place] = TensorType::FLOAT32;
    }
  }
  free_ports(setup_.reference, region, Side::inputs, recipe, flags);
  free_ports(setup_.reference, region, Side::outputs, recipe, flags);
  return relief_from(recipe, std::move(flags));
}

std::optional<Relief> Trials::with_int16_activations() const {
  Recipe recipe = setup_.recipe;
  recipe.activations = TensorType::INT16;
  if (setup_.ranges == nullptr || setup_.recipe.activations == recipe.activations) {
    return std::nullopt;
  }
  std::vector<std::string> flags{"--activations int16"};
  if (!recipe.allow_float && count_fallbacks(setup_.reference, recipe) > 0) {
    recipe.allow_float = true;
    flags.emplace_back("--allow float");
  }
  return relief_from(recipe, std::move(flags));
}

}  // namespace tqlint
