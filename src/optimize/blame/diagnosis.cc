#include "optimize/blame/diagnosis.h"

#include <algorithm>
#include <cmath>

#include "model/links.h"
#include "ops/support/encoding.h"
#include "ops/table.h"
#include "optimize/blame/shift.h"

namespace tqlint {
namespace {

constexpr int most_splits = 14;
constexpr size_t most_culprits = 4;

/// A tensor with a quarter of the worst one's noise is not worth naming beside it.
constexpr double culprit_margin_db = 2 * significant_db;

/// Three bits.
constexpr double outlier_db = 18;

/// The rounded tensors that the search may blame, in the order that the model uses them.
struct Pool {
  std::vector<Place> constants;
  std::vector<Place> activations;
  std::vector<Place> all;
};

/// Values that are only moved or looked up on one scale are rounded once, and so give no noise of their own.
bool copies_rounded(const Sensitivity& sensitivity, Place place, Place tensor) {
  const Operator& op = sensitivity.setup().reference.op(place);
  const Roundings& roundings = sensitivity.roundings();
  const auto source = roundings.find({place.subgraph, op.input(only_moves(op) ? 0 : table_input_of(op))});
  return std::ranges::count(op.outputs, tensor.index) > 0 && source != roundings.end() &&
         source->second->quantization.scales.size() == 1 &&
         source->second->type == roundings.at(tensor)->type &&
         affine_of(*source->second) == affine_of(*roundings.at(tensor));
}

Pool pool_outside(const Sensitivity& sensitivity, const Region& known) {
  const Model& model = sensitivity.setup().reference;
  Pool pool;
  std::set<Place> seen = known.tensors;
  for (const Place place : operator_places(model)) {
    for (const std::vector<int>* operands : {&model.op(place).inputs, &model.op(place).outputs}) {
      for (const int operand : *operands) {
        const Place tensor{place.subgraph, operand};
        // The weights that read a known cause are as uneven as it is, and are spared with it.
        if (tensor.exists() && model.tensor(tensor).is_constant() && known.operators.contains(place)) {
          continue;
        }
        if (sensitivity.roundings().contains(tensor) && seen.insert(tensor).second &&
            !copies_rounded(sensitivity, place, tensor)) {
          (model.tensor(tensor).is_constant() ? pool.constants : pool.activations).push_back(tensor);
          pool.all.push_back(tensor);
        }
      }
    }
  }
  // An input may be an output too, with no operator in between.
  for (const auto& [tensor, stored] : sensitivity.roundings()) {
    if (std::ranges::count(model.subgraphs[tensor.subgraph].outputs, tensor.index) > 0 &&
        seen.insert(tensor).second) {
      pool.activations.push_back(tensor);
      pool.all.push_back(tensor);
    }
  }
  return pool;
}

/// A variant that does not run at all counts as the worst there is.
Quality quality_with(Sensitivity& sensitivity, Place output, std::span<const Place> tensors,
                     Clipping clipping = Clipping::on) {
  const std::optional<Qualities> qualities = sensitivity.rounding_only(tensors, clipping);
  return qualities ? qualities->at(output) : sensitivity.baseline().at(output);
}

/// What each activation of the float model keeps through its own layer.
std::map<Place, double> own_db_of(const Sensitivity& sensitivity) {
  std::map<Place, double> own_db;
  for (const LayerMeasurement& layer : sensitivity.setup().measurements.layers) {
    const int partner = sensitivity.setup().quantized.partners[{layer.op.subgraph, layer.tensor}];
    if (partner != absent && layer.local.count > 0) {
      own_db.emplace(Place{layer.op.subgraph, partner}, layer.local.sqnr_db());
    }
  }
  return own_db;
}

double noise_of(const Quality& quality) {
  return std::pow(10, -quality.db / 10);
}

/// Noise from different tensors adds up, near enough, which tells what the rest of a whole gives beside one
/// part. That stops once the part's noise is about as large as the signal, or is worst elsewhere in the
/// output.
std::optional<Quality> rest_of(const Quality& whole, const Quality& part) {
  if (!(part.db >= significant_db) || part.part != whole.part) {
    return std::nullopt;
  }
  return Quality{.db = -10 * std::log10(std::max(noise_of(whole) - noise_of(part), 0.0)), .part = whole.part};
}

/// Parts a run in two, and returns where the second part begins. That has the tensors that are rounded far
/// worse than is usual in the run, since they spare many halvings, or else the later half, which runs sooner.
size_t split(std::span<Place> tensors, const std::map<Place, double>& own_db) {
  std::vector<double> figures;
  for (const Place tensor : tensors) {
    if (own_db.contains(tensor)) {
      figures.push_back(own_db.at(tensor));
    }
  }
  std::ranges::sort(figures);
  const auto is_usual = [&](Place tensor) {
    return figures.size() < 4 || !own_db.contains(tensor) ||
           !(own_db.at(tensor) < figures[figures.size() / 2] - outlier_db);
  };
  const size_t outliers = std::ranges::stable_partition(tensors, is_usual).size();
  return outliers > 0 ? tensors.size() - outliers : tensors.size() / 2;
}

/// Splits the noisiest run of tensors again and again, until the noisiest are single ones.
std::vector<Culprit> find_culprits(Sensitivity& sensitivity, Place output, std::vector<Place> tensors,
                                   const Quality& together) {
  struct Run {
    std::span<Place> tensors;
    Quality alone;
  };
  const std::map<Place, double> own_db = own_db_of(sensitivity);
  std::vector<Run> runs{{tensors, together}};
  std::vector<Culprit> culprits;
  for (int splits = 0; !runs.empty() && culprits.size() < most_culprits;) {
    const auto noisiest = std::ranges::min_element(runs, {}, [](const Run& run) { return run.alone.db; });
    const Run run = std::move(*noisiest);
    runs.erase(noisiest);
    if (!culprits.empty() && run.alone.db > culprits.front().alone.db + culprit_margin_db) {
      break;
    }
    if (run.tensors.size() == 1) {
      culprits.push_back({run.tensors.front(), run.alone});
    } else if (!run.tensors.empty() && splits++ < most_splits) {
      const std::span<Place> first = run.tensors.first(split(run.tensors, own_db));
      const std::span<Place> second = run.tensors.subspan(first.size());
      const Quality of_second = quality_with(sensitivity, output, second);
      // No tensor is named without a trial of its own.
      const std::optional<Quality> rest = first.size() > 1 ? rest_of(run.alone, of_second) : std::nullopt;
      runs.push_back({first, rest ? *rest : quality_with(sensitivity, output, first)});
      runs.push_back({second, of_second});
    }
  }
  std::ranges::stable_sort(culprits, {}, [](const Culprit& culprit) { return culprit.alone.db; });
  // A copy of a tensor, such as its transpose, loses exactly what the tensor does.
  const auto copies =
      std::ranges::unique(culprits, {}, [](const Culprit& culprit) { return culprit.alone.db; });
  culprits.erase(copies.begin(), copies.end());
  return culprits;
}

bool give_most_noise(const std::vector<Culprit>& culprits, const Quality& together) {
  double noise = 0;
  for (const Culprit& culprit : culprits) {
    noise += noise_of(culprit.alone);
  }
  return noise >= noise_of(together) / 2;
}

Place noisiest_kernel(const Sensitivity& sensitivity) {
  const LayerMeasurement* noisiest = nullptr;
  for (const LayerMeasurement& layer : sensitivity.setup().measurements.layers) {
    if (layer.local.count > 0 && (noisiest == nullptr || layer.local.sqnr_db() < noisiest->local.sqnr_db())) {
      noisiest = &layer;
    }
  }
  return noisiest == nullptr ? Place{} : noisiest->op;
}

/// Whether any of these tensors leaves its range in the float model, by more than rounding would move it.
bool clips_any(const Sensitivity& sensitivity, std::span<const Place> activations) {
  return std::ranges::any_of(activations, [&](Place tensor) {
    const Tensor& stored = *sensitivity.roundings().at(tensor);
    const float step = affine_of(stored).scale;
    const Bounds<float> held = real_bounds_of(stored);
    const Range range = sensitivity.setup().profile.tensors[tensor].range();
    return range.low < held.low - step || range.high > held.high + step;
  });
}

/// The weights need no trial where the activations leave them little noise.
Loss weigh_sources(Sensitivity& sensitivity, Place output, const Pool& pool, const Quality& whole) {
  const Quality activations = quality_with(sensitivity, output, pool.activations);
  const std::optional<Quality> rest = rest_of(whole, activations);
  const bool is_little = rest && rest->db >= activations.db + significant_db;
  return {.output = output,
          .weights_alone = is_little ? *rest : quality_with(sensitivity, output, pool.constants),
          .activations_alone = activations};
}

const Operator& first_reader_of(const Model& model, Place constant) {
  return model.op(
      {constant.subgraph, links_of(model.subgraphs[constant.subgraph]).consumers[constant.index].at(0)});
}

Loss trace_loss(Sensitivity& sensitivity, Loss loss, const Pool& pool) {
  const Place output = loss.output;
  loss.unclipped = clips_any(sensitivity, pool.activations)
                       ? quality_with(sensitivity, output, pool.activations, Clipping::off)
                       : loss.activations_alone;
  const bool is_weights = loss.weights_alone.db < loss.activations_alone.db;
  if (is_weights) {
    loss.source = Loss::Source::weights;
  } else if (loss.unclipped.db >= loss.activations_alone.db + significant_db) {
    loss.source = Loss::Source::clipping;
  }
  if (is_weights && sensitivity.setup().has_refitted_weights) {
    return loss;
  }
  const Quality& together = is_weights ? loss.weights_alone : loss.activations_alone;
  loss.culprits =
      find_culprits(sensitivity, output, is_weights ? pool.constants : pool.activations, together);
  loss.is_spread = !give_most_noise(loss.culprits, together);
  if (is_weights && !loss.culprits.empty()) {
    const Place worst = loss.culprits.front().tensor;
    const Operator& reader = first_reader_of(sensitivity.setup().reference, worst);
    const auto is_worst = [&](const WeightsInput& use) { return reader.input(use.weights) == worst.index; };
    loss.is_in_other_constant = !sensitivity.setup().config.scheme.is_dynamic() &&
                                std::ranges::none_of(definition_of(reader).quantization.weights, is_worst);
    loss.shifted_share = loss.is_in_other_constant ? std::nullopt : shifted_share(sensitivity, worst);
  }
  return loss;
}

std::optional<Loss> find_loss(Sensitivity& sensitivity, const Region& known) {
  const Pool pool = pool_outside(sensitivity, known);
  std::optional<Loss> weighed;
  if (sensitivity.baseline().size() == 1 && known.operators.empty()) {
    // Where one kind of tensor gives the damage, there is no need to try both together.
    const auto& [output, whole] = *sensitivity.baseline().begin();
    weighed = weigh_sources(sensitivity, output, pool, whole);
    if (sensitivity.accounts_for_damage(weighed->output, weighed->weights_alone) ||
        sensitivity.accounts_for_damage(weighed->output, weighed->activations_alone)) {
      return trace_loss(sensitivity, *weighed, pool);
    }
  }
  const Qualities rest = sensitivity.rounding_only(pool.all).value_or(sensitivity.baseline());
  const auto& [output, quality] =
      *std::ranges::min_element(rest, {}, [](const auto& one) { return one.second.db; });
  if (!known.operators.empty() && quality.db >= limit_db(sensitivity.setup().budget)) {
    return std::nullopt;
  }
  if (known.operators.empty() && !sensitivity.accounts_for_damage(output, quality) &&
      quality.db > sensitivity.baseline().at(output).db + culprit_margin_db) {
    return Loss{.output = output,
                .source = Loss::Source::arithmetic,
                .noisiest_kernel = noisiest_kernel(sensitivity)};
  }
  return trace_loss(sensitivity, weighed ? *weighed : weigh_sources(sensitivity, output, pool, quality),
                    pool);
}

Region region_of(const Sensitivity& sensitivity, const Loss& loss) {
  const Model& reference = sensitivity.setup().reference;
  std::vector<Place> tensors;
  for (const Culprit& culprit : loss.culprits) {
    tensors.push_back(culprit.tensor);
  }
  Region region = region_around(reference, tensors);
  if (loss.noisiest_kernel.exists()) {
    const Place origin = sensitivity.setup().quantized.model.op(loss.noisiest_kernel).origin;
    for (const Place place : operator_places(reference)) {
      if (reference.op(place).origin == origin) {
        region.operators.insert(place);
      }
    }
  }
  return region;
}

/// Every operator of the type that reads these weights.
Region operators_of_same_type(const Model& model, Place weights) {
  const OpCode code = first_reader_of(model, weights).code;
  Region region;
  for (const Place place : operator_places(model)) {
    if (model.op(place).code == code) {
      region.operators.insert(place);
    }
  }
  return region;
}

}  // namespace

Diagnosis diagnose(Sensitivity& sensitivity, const Region& known) {
  Diagnosis diagnosis{.loss = find_loss(sensitivity, known)};
  if (diagnosis.loss && sensitivity.setup().has_refitted_weights &&
      (diagnosis.loss->source == Loss::Source::weights ||
       diagnosis.loss->source == Loss::Source::arithmetic)) {
    diagnosis = {.is_hidden_by_refit = true};
  }
  Region spared = known;
  if (diagnosis.loss) {
    spared.include(region_of(sensitivity, *diagnosis.loss));
  }
  if (!spared.operators.empty()) {
    diagnosis.in_float = sensitivity.keeping_in_float(spared);
  }
  if (diagnosis.is_hidden_by_refit) {
    diagnosis.in_int16 = sensitivity.with_int16_activations();
  }
  if (!diagnosis.loss) {
    return diagnosis;
  }
  const Loss& loss = *diagnosis.loss;
  if (loss.source != Loss::Source::weights || loss.is_in_other_constant) {
    diagnosis.in_int16 = sensitivity.with_int16_activations();
  } else if (!loss.culprits.empty() && diagnosis.in_float && !diagnosis.in_float->passes) {
    const size_t tried = spared.operators.size();
    spared.include(operators_of_same_type(sensitivity.setup().reference, loss.culprits.front().tensor));
    if (spared.operators.size() > tried) {
      diagnosis.same_type_in_float = sensitivity.keeping_in_float(spared);
    }
  }
  return diagnosis;
}

}  // namespace tqlint
