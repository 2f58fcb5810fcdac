#include "optimize/mixed_precision.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "measure/workload.h"
#include "model/layer_name.h"
#include "optimize/layer_noise.h"
#include "optimize/trial_samples.h"

namespace tqlint {
namespace {

// Ranking takes many trials and needs few samples; whether the budget is met is asked seldom, of many.
constexpr size_t most_ranking_samples = 24;
constexpr size_t fewest_ranking_samples = 4;

// The bounds on both, in passes over their samples.
constexpr double ranking_passes = 96;
constexpr double deciding_passes = 24;

constexpr size_t progress_steps = 100;

/// A quarter of the samples, which keeps the search in proportion to the rest of the job.
std::vector<Samples> ranking_samples(const Model& model, std::span<const Samples> samples) {
  const size_t most = std::min(samples.front().data->size() / 4, most_ranking_samples);
  return trial_samples(model, samples, most, fewest_ranking_samples);
}

std::string description_of(Scheme scheme, Scheme usual) {
  if (scheme.activations == usual.activations && scheme != float_scheme) {
    return fmt::format("with {} weights", name_of(scheme.weights));
  }
  return scheme.is_dynamic() ? "with dynamic activations" : "in " + name_of(scheme.activations);
}

void show(const Progress& progress, std::string_view stage, const Evaluator& evaluator) {
  if (progress) {
    progress(stage, static_cast<size_t>(std::min(evaluator.spent(), 0.99) * progress_steps), progress_steps);
  }
}

}  // namespace

MixedPrecision::MixedPrecision(Candidate start, SearchSpace space, std::span<const Samples> samples,
                               const Budget& budget, const Workers& workers, std::vector<Smoothing> smoothing)
    : start_(std::move(start)),
      smoothing_(std::move(smoothing)),
      budget_(budget),
      sample_count_(samples.front().data->size()),
      progress_(workers.progress),
      space_(std::move(space)),
      ranking_(evaluator_for(start_, ranking_samples(start_.model, samples), {}, {workers.threads},
                             {.passes = ranking_passes})),
      deciding_(evaluator_for(start_, trial_samples(start_.model, samples, most_deciding_samples), budget,
                              {workers.threads}, {.passes = deciding_passes})) {}

Candidate MixedPrecision::candidate_for(const Mix& mix) const {
  Candidate trial = start_;
  trial.config.overrides.merge(overrides_of(mix));
  if (!smoothing_.empty()) {
    smooth(smoothing_, trial);
  }
  return trial;
}

const Evaluation& MixedPrecision::evaluation(const Mix& mix) {
  if (!evaluations_.contains(mix)) {
    show(progress_, "trying mixed precision", deciding_);
    evaluations_[mix] = deciding_.evaluate(candidate_for(mix));
  }
  return evaluations_.at(mix);
}

Score MixedPrecision::score(const Mix& mix, double gain_db) {
  return score_of(evaluation(mix), budget_, sample_count_, gain_db);
}

double MixedPrecision::noise_of(const Mix& mix) {
  if (!noises_.contains(mix)) {
    show(progress_, "measuring sensitivity", ranking_);
    noises_[mix] = score_of(ranking_.evaluate(candidate_for(mix)), budget_, sample_count_).excess;
  }
  return noises_.at(mix);
}

void MixedPrecision::measure_layers(bool meets_budget) {
  if (!std::exchange(has_measured_layers_, true) && !space_.layers.empty()) {
    measure_noise(
        start_.model, [&](const Mix& mix) { return noise_of(mix); }, [&] { return ranking_.spent() < 1; },
        meets_budget, space_);
  }
}

Mix MixedPrecision::cheapest(double gain_db) {
  const auto margin_of = [&](const Mix& mix) { return score(mix, gain_db).margin(); };
  const SafetyMargin at_best = margin_of(space_.widest());
  const SafetyMargin least = std::min(at_best, SafetyMargin::half);
  if (margin_of(space_.as_is()) >= std::max(least, SafetyMargin::none)) {
    return space_.as_is();
  }
  if (at_best == SafetyMargin::fails) {
    return space_.widest();
  }
  measure_layers(true);
  if (space_.has_size_limit && !is_size_binding_) {
    // The layers' bytes are estimates, so the limit is first tried on the real file.
    Mix unlimited = cheapest_along(pareto_front(space_, false), gain_db);
    if (file_size_of(candidate_for(unlimited)) <= start_.config.device.max_file_bytes) {
      return unlimited;
    }
  }
  std::vector<Mix> front = pareto_front(space_, true);
  if (margin_of(front.back()) < least && !space_.has_size_limit) {
    front = pareto_front(space_, false);
    front.push_back(space_.widest());
  }
  return cheapest_along(front, gain_db);
}

Mix MixedPrecision::cheapest_along(const std::vector<Mix>& front, double gain_db) {
  const Score best = score(front.back(), gain_db);
  if (!best.passes) {
    return front.back();
  }
  // The last decibel before the most accurate mix is the dearest.
  const double least_surplus_db = std::min(0.0, best.surplus_db() - 1);
  const auto is_enough = [&](const Mix& mix) {
    const Score result = score(mix, gain_db);
    return result.passes && result.surplus_db() >= least_surplus_db;
  };
  return relaxed(*std::ranges::partition_point(front.begin(), front.end() - 1, std::not_fn(is_enough)),
                 is_enough);
}

Mix MixedPrecision::most_accurate() {
  measure_layers(false);
  return pareto_front(space_, true).back();
}

Mix MixedPrecision::best_value(double most_growth) {
  // 25 dB over the limit, nothing more is worth a byte.
  constexpr double negligible_noise = 0.003;
  // What the layers' bytes leave out: the names of new tensors, alignment and metadata.
  constexpr double uncounted_growth = 0.01;
  space_.most_growth =
      space_.has_size_limit ? std::min(most_growth, space_.most_growth - uncounted_growth) : most_growth;
  if (space_.layers.empty() || space_.most_growth <= 0) {
    return space_.as_is();
  }
  measure_layers(false);
  const double noise_floor = noise_of(space_.widest()) + negligible_noise;
  return std::ranges::min(pareto_front(space_, true), {}, [&](const Mix& mix) {
    return std::log(noise_floor + space_.total(mix, &SchemeChoice::noise)) +
           space_.total(mix, &SchemeChoice::price);
  });
}

void MixedPrecision::lower_size_limit(const Mix& mix, double by_bytes) {
  if (!std::exchange(is_size_binding_, true) &&
      space_.total(mix, &SchemeChoice::growth) > space_.most_growth) {
    return;
  }
  space_.most_growth = space_.total(mix, &SchemeChoice::growth) - (by_bytes / space_.weight_bytes);
}

/// The last step along the front may have made earlier ones needless. Those that bought the least for their
/// price are taken back first, and a few failures show that the rest are needed too.
Mix MixedPrecision::relaxed(Mix mix, const std::function<bool(const Mix&)>& is_enough) {
  constexpr int most_failures = 3;
  constexpr double least_saving = 0.01;
  const double whole_price = std::abs(space_.total(mix, &SchemeChoice::price));
  std::multimap<double, std::pair<size_t, size_t>> steps;
  for (size_t layer = 0; layer < mix.size(); ++layer) {
    const auto& choices = space_.layers[layer].choices;
    const SchemeChoice& chosen = choices[mix[layer]].value();
    for (size_t position = 0; position < choices.size(); ++position) {
      const SchemeChoice other = choices[position].value_or(chosen);
      const double saving = chosen.price - other.price;
      if (saving > least_saving * whole_price && other.growth <= chosen.growth &&
          other.float_share <= chosen.float_share) {
        steps.emplace((other.noise - chosen.noise) / saving, std::pair(layer, position));
      }
    }
  }
  int failures = 0;
  for (const auto& [ratio, step] : steps) {
    Mix trial = mix;
    trial[step.first] = step.second;
    if (failures == most_failures || deciding_.spent() >= 1) {
      break;
    }
    if (space_.total(trial, &SchemeChoice::price) >= space_.total(mix, &SchemeChoice::price)) {
      continue;
    }
    if (is_enough(trial)) {
      mix = std::move(trial);
    } else {
      ++failures;
    }
  }
  return mix;
}

std::map<std::string, std::vector<size_t>> MixedPrecision::layers_by_scheme(const Mix& mix) const {
  std::map<std::string, std::vector<size_t>> by_scheme;
  for (size_t layer = 0; layer < mix.size(); ++layer) {
    if (mix[layer] > 0) {
      const Overrides& own = space_.layers[layer].choices[mix[layer]].value().overrides;
      const auto narrowest = std::ranges::min_element(
          own, {}, [](const auto& op) { return element_size(op.second.activations); });
      by_scheme[description_of(narrowest->second, start_.config.scheme)].push_back(layer);
    }
  }
  return by_scheme;
}

Fix MixedPrecision::fix_for_value(const Mix& mix) const {
  Fix fix{Fix::Kind::plan, "accuracy-loss"};
  std::vector<std::string> parts;
  for (const auto& [scheme, layers] : layers_by_scheme(mix)) {
    parts.push_back(fmt::format("{} {}", counted(layers.size(), "layer"), scheme));
  }
  for (const auto& [op, scheme] : overrides_of(mix)) {
    fix.operators.push_back(start_.model.op(op).origin);
  }
  fix.message = fmt::format("Kept {}, where that removes most noise for its size.", listed(parts));
  return fix;
}

std::vector<Fix> MixedPrecision::fixes_for(const Mix& mix) {
  std::vector<Fix> fixes;
  for (const auto& [scheme, layers] : layers_by_scheme(mix)) {
    fixes.push_back(fix_for(mix, scheme, layers));
  }
  return fixes;
}

Fix MixedPrecision::fix_for(const Mix& mix, std::string_view scheme, std::span<const size_t> layers) {
  const Model& model = start_.model;
  const Workload workload = workload_of(model);
  const auto products_of = [&](Place op) { return workload.at(op).is_product ? workload.at(op).work : 0; };
  Fix fix{Fix::Kind::plan, space_.must_shrink ? "size-limit" : "accuracy-loss"};
  Mix without = mix;
  std::vector<std::string> names;
  double products = 0;
  for (const size_t layer : layers) {
    without[layer] = 0;
    const Layer& operators = space_.layers[layer].operators;
    const Operator& first = model.op(operators.front());
    names.push_back(fmt::format(
        "the {} of '{}'", operators.size() == 1 ? name_of(first) : counted(operators.size(), "operator"),
        printable(layer_name(model.subgraphs[operators.front().subgraph], first))));
    for (const Place op : operators) {
      fix.operators.push_back(model.op(op).origin);
      products += products_of(op);
    }
  }
  double all_products = 0;
  for (const Place op : operator_places(model)) {
    all_products += products_of(op);
  }
  const double db = score(mix).worst_db - score(without).worst_db;
  const double bytes = space_.total(mix, &SchemeChoice::bytes) - space_.total(without, &SchemeChoice::bytes);
  fix.message = fmt::format(
      "Kept {} {} to meet the {}: {}. Before tuning, that {} {:.1f} dB, for {:.0f}% of the multiply-adds and "
      "{} {} of weights.",
      counted(names.size(), "layer"), scheme, space_.must_shrink ? "size limit" : "accuracy limit",
      listed_briefly(names, 3), db < 0 ? "costs" : "buys", std::abs(db),
      100 * products / std::max(all_products, 1.0), byte_count(static_cast<size_t>(std::abs(bytes))),
      bytes < 0 ? "less" : "more");
  return fix;
}

}  // namespace tqlint
