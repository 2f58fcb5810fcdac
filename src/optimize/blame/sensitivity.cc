#include "optimize/blame/sensitivity.h"

#include <algorithm>

#include "measure/jackknife.h"
#include "model/torch_module.h"
#include "optimize/layer_patterns.h"
#include "quantize/assign.h"
#include "target/targets.h"

namespace tqlint {
namespace {

constexpr size_t most_flags = 16;

/// Less than this may be chance, even where it crosses the limit.
constexpr double least_gain_db = 1;

/// Leaves the region's inputs or outputs in float, since an integer one would round them after all.
void free_ports(const Model& model, const Region& region, Side side, Config& config, Flags& flags) {
  const bool is_input = side == Side::inputs;
  std::vector<Named<TensorType>>& types = is_input ? config.input_types : config.output_types;
  const std::vector<Entry> entries = entries_of(model);
  for (const Entry& entry : entries) {
    const std::vector<Port>& ports = entry.ports(side);
    for (const Port& port : ports) {
      const std::optional<TensorType> asked = given_type(config, model, entry, side, port);
      if (!region.tensors.contains(port.tensor) || asked == TensorType::FLOAT32) {
        continue;
      }
      const std::string name = entries.size() > 1 ? entry.key + ":" + port.name : port.name;
      const bool needs_name = entries.size() > 1 || ports.size() > 1 || asked;
      types.push_back({name, TensorType::FLOAT32});
      flags.push_back({is_input ? "input-type" : "output-type", needs_name ? name + "=float32" : "float32"});
    }
  }
}

size_t count_fallbacks(const Model& model, const Config& config) {
  size_t count = 0;
  for (const std::vector<Precision>& row : assign(model, config).precisions) {
    count += std::ranges::count(row, Precision::Reason::fallback, &Precision::reason);
  }
  return count;
}

}  // namespace

Sensitivity::Sensitivity(const Setup& setup)
    : setup_(setup),
      evaluator_(setup.reference, setup.profile.samples, rounding_of(setup.config.device), setup.workers, {},
                 setup.profile.answers),
      roundings_(roundings_of(setup.reference, setup.quantized)) {
  for (const Damage& damage : find_damage(setup.measurements, setup.budget)) {
    // The measurements may be against the model before its repairs, whose tensors have other numbers.
    const Place stored = setup.measurements.outputs[damage.output].port.tensor;
    damaged_.insert({stored.subgraph, setup.quantized.partners[stored]});
  }
  baseline_ = qualities_in(evaluator_.evaluate(setup.quantized)).value_or(Qualities{});
}

bool Sensitivity::accounts_for_damage(Place output, const Quality& alone) const {
  return alone.db < std::max(limit_db(setup_.budget), baseline_.at(output).db + significant_db);
}

bool Sensitivity::surely_accounts_for_damage(Place output, const Quality& alone) const {
  const Quality& whole = baseline_.at(output);
  return alone.db + standard_error(alone.jackknife) < limit_db(setup_.budget) ||
         alone.db + standard_error_of_difference(alone.jackknife, whole.jackknife) <
             whole.db + significant_db;
}

std::optional<Qualities> Sensitivity::qualities_in(const Evaluation& evaluation) const {
  if (!evaluation) {
    return std::nullopt;
  }
  Qualities qualities;
  for (const OutputMeasurement& output : *evaluation) {
    if (output.is_judged && damaged_.contains(output.float_tensor)) {
      // Several outputs of a tail may come from one of the model's.
      const Quality quality = quality_of(output, setup_.budget);
      if (!qualities.contains(output.float_tensor) || quality.db < qualities[output.float_tensor].db) {
        qualities[output.float_tensor] = quality;
      }
    }
  }
  return qualities;
}

std::optional<Qualities> Sensitivity::run(const Config& config) {
  if (setup_.ranges == nullptr) {
    return std::nullopt;
  }
  return qualities_in(evaluator_.evaluate(Candidate{setup_.reference, *setup_.ranges, config}));
}

std::optional<Qualities> Sensitivity::rounding_only(std::span<const Place> tensors, Clipping clipping) {
  return qualities_in(evaluator_.evaluate(
      with_only_rounded(setup_.reference, setup_.quantized.model, roundings_, tensors, clipping)));
}

std::optional<Qualities> Sensitivity::quantizing_only(const Region& region) {
  Config config = with_float_interface(setup_.config);
  for (const Place place : operator_places(setup_.reference)) {
    if (!region.operators.contains(place)) {
      config.overrides[place] = float_scheme;
    }
  }
  return run(config);
}

std::optional<Remedy> Sensitivity::remedy_from(const Config& config, Flags flags) {
  const std::optional<Qualities> qualities = run(config);
  if (!qualities || qualities->empty()) {
    return std::nullopt;
  }
  const auto gain = [&](const auto& output) { return output.second.db - baseline_.at(output.first).db; };
  const auto best = std::ranges::max_element(*qualities, {}, gain);
  const double limit = limit_db(setup_.budget);
  Remedy remedy{.output = best->first, .before = baseline_.at(best->first), .after = best->second};
  const bool crosses = remedy.before.db < limit && remedy.after.db >= limit;
  // Less noise is of no use while it is still as large as the signal.
  remedy.helps =
      gain(*best) >= (crosses ? least_gain_db : significant_db) && remedy.after.db >= significant_db;
  remedy.passes = remedy.helps && std::ranges::all_of(*qualities, [&](const auto& output) {
                    return output.second.db >= limit;
                  });
  if (flags.size() <= most_flags) {
    remedy.flags = std::move(flags);
  }
  return remedy;
}

std::optional<Remedy> Sensitivity::keeping_in_float(const Region& region) {
  if (setup_.ranges == nullptr) {
    return std::nullopt;
  }
  Config config = setup_.config;
  Flags flags;
  const LayerPatterns patterns(setup_.reference);
  // A PyTorch module is kept whole, since its parts have no names that its author would know.
  std::set<Place> operators = region.operators;
  for (const Place place : region.operators) {
    const Subgraph& graph = setup_.reference.subgraphs[place.subgraph];
    if (const std::optional<TorchModule> module = torch_module_of(graph, setup_.reference.op(place))) {
      operators.merge(patterns.operators_named(module->path));
    }
  }
  for (const std::string& pattern : patterns.patterns_for(operators)) {
    flags.push_back({"keep-float", pattern});
    for (const Place place : patterns.operators_named(pattern)) {
      config.overrides[place] = float_scheme;
    }
  }
  free_ports(setup_.reference, region, Side::inputs, config, flags);
  free_ports(setup_.reference, region, Side::outputs, config, flags);
  return remedy_from(config, std::move(flags));
}

std::optional<Remedy> Sensitivity::with_int16_activations() {
  Config config = setup_.config;
  config.scheme.activations = TensorType::INT16;
  if (setup_.ranges == nullptr || setup_.config.scheme.is_dynamic() ||
      setup_.config.scheme.activations == config.scheme.activations) {
    return std::nullopt;
  }
  Flags flags{{"activations", "int16"}};
  // Only with the allowance do the operators fall back that the device alone has no kernel for.
  if (config.allowed.insert(Allowance::float32).second && count_fallbacks(setup_.reference, config) > 0) {
    flags.push_back({"allow", "float"});
  }
  return remedy_from(config, std::move(flags));
}

}  // namespace tqlint
