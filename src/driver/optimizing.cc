#include "driver/optimizing.h"

#include <algorithm>

#include "driver/targeting.h"
#include "model/fake_quantization.h"
#include "optimize/choices.h"
#include "optimize/optimize.h"
#include "optimize/region.h"
#include "optimize/split.h"
#include "optimize/tuning/tune.h"

namespace tqlint {
namespace {

/// Equalizing changes what inner tensors hold, so that a range from training or from the user would not fit.
/// It leaves the inputs as they are.
bool has_given_scales(const Calibrated& stage) {
  const auto is_inner = [&](const auto& pin) {
    return std::ranges::count(stage.prepared.subgraphs[pin.first.subgraph].inputs, pin.first.index) == 0;
  };
  return std::ranges::any_of(stage.config.pins, is_inner) || is_quantization_aware(stage.model);
}

Optimized adopted(const Calibrated& stage, Tuned tuned, const Settings& settings) {
  Optimized result{stage, std::move(tuned.candidate.tuning)};
  result.prepared = std::move(tuned.candidate.model);
  result.ranges.tensors = std::move(tuned.candidate.ranges.tensors);
  result.ranges.intermediates = std::move(tuned.candidate.ranges.intermediates);
  result.config = std::move(tuned.candidate.config);
  result.deployed = draft_of(result, settings.policy.ignored);
  std::ranges::move(tuned.fixes, std::back_inserter(result.edits.fixes));
  return result;
}

bool has_overlap(const Settings& settings) {
  const std::optional<WindowSize>& window = settings.preprocessing.window;
  return window && window->step < window->length;
}

Optimized for_lack_of_samples(const Calibrated& stage) {
  Optimized result{stage};
  result.lacks_samples = true;
  return result;
}

/// The operators of each pattern that is known to quantize badly, such as an audio front end.
std::vector<std::set<Place>> suspect_blocks(const Model& model, std::span<const Finding> findings) {
  std::vector<std::set<Place>> blocks;
  for (const Finding& finding : findings) {
    if (!finding.suspects.tensors.empty()) {
      blocks.push_back(region_around(model, finding.suspects.tensors).operators);
    }
  }
  return blocks;
}

}  // namespace

Optimized optimize(const Calibrated& stage, const Settings& settings, std::span<const Finding> findings) {
  const bool may_shrink = stage.config.device.max_file_bytes && stage.config.allows(Allowance::int4);
  const bool may_widen =
      may_shrink || (allows_wider_scheme(stage.config) && (stage.budget.is_set() || settings.fix));
  if (stage.calibration.empty() || (!settings.fix && !may_widen)) {
    return {stage};
  }
  std::optional<Split> split =
      split_samples(stage.calibration, stage.samples_to_measure(), stage.workers, has_overlap(settings));
  if (!split) {
    return for_lack_of_samples(stage);
  }
  OptimizeOptions options{.workers = stage.workers};
  if (settings.fix) {
    options.tuning = {.may_equalize = settings.ranges.empty() && !has_given_scales(stage),
                      .workers = stage.workers};
  }
  if (may_widen) {
    options.budget = stage.budget;
    options.has_chosen_layers = !settings.keep.empty() && !stage.budget.is_set();
    options.blocks = suspect_blocks(stage.prepared, findings);
  }
  Optimization found = tune_and_widen({stage.prepared, stage.ranges, stage.config}, *split, options);
  const bool is_plain = found.tuned.fixes.empty() && found.widened.empty();
  Optimized result = adopted(stage, std::move(found.tuned), settings);
  result.is_plain = is_plain;
  result.widened = std::move(found.widened);
  result.search = found.search;
  result.tuned_on = std::move(split->tuning);
  const auto size_of = [](const Samples& samples) { return samples.data->size(); };
  if (!std::ranges::equal(split->held_out, stage.evaluation, {}, size_of, size_of)) {
    result.held_out = std::move(split->held_out);
  }
  return result;
}

Optimized optimize_float_model(const Calibrated& stage, const Settings& settings) {
  const std::optional<Split> split =
      split_samples(stage.calibration, {}, stage.workers, has_overlap(settings));
  if (!split) {
    return for_lack_of_samples(stage);
  }
  const TuneOptions options{
      .may_equalize = !has_given_scales(stage), .float_model_only = true, .workers = stage.workers};
  return adopted(stage, tune({stage.prepared, stage.ranges, stage.config}, *split, options), settings);
}

}  // namespace tqlint
