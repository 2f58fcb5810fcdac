#include "driver/optimizing.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "model/fake_quantization.h"
#include "optimize/mixed_precision.h"
#include "optimize/region.h"
#include "optimize/split.h"
#include "optimize/tuning/tune.h"
#include "options/saved_configuration.h"
#include "quantize/assign.h"

namespace tqlint {
namespace {

/// Tuning afresh may lose what a search just reached, and then the search goes on from there.
constexpr int most_searches = 3;

/// Equalizing changes what inner tensors hold, so that a range from training or from the user would not fit.
/// It leaves the inputs as they are.
bool has_given_scales(const Subject& subject) {
  const auto is_inner = [&](const auto& pin) {
    return std::ranges::count(subject.prepared.subgraphs[pin.first.subgraph].inputs, pin.first.index) == 0;
  };
  return std::ranges::any_of(subject.recipe.pins, is_inner) || is_quantization_aware(subject.model);
}

void adopt(Tuned tuned, Subject& subject, Report& report) {
  subject.prepared = std::move(tuned.candidate.model);
  subject.ranges.tensors = std::move(tuned.candidate.ranges.tensors);
  subject.ranges.intermediates = std::move(tuned.candidate.ranges.intermediates);
  subject.recipe = std::move(tuned.candidate.config);
  subject.layout = assign(subject.prepared, subject.recipe);
  std::ranges::move(tuned.fixes, std::back_inserter(report.fixes));
}

/// `purpose` is what is left undone if the samples are too few.
std::optional<Split> split_for(std::string_view purpose, std::span<const Samples> measured,
                               const Subject& subject, Report& report) {
  std::optional<Split> split = split_samples(subject.calibration, measured, subject.workers);
  if (!split) {
    report.remarks.push_back(fmt::format(
        "There are too few samples to {}, so that was not done. It takes {} distinct ones in --data{}.",
        purpose, 2 * fewest_in_part,
        measured.empty() ? "" : fmt::format(", and {} others to measure on", fewest_in_part)));
  }
  return split;
}

/// The operators of each pattern that is known to quantize badly, such as an audio front end.
std::vector<std::set<Place>> suspect_blocks(const Model& model, std::span<const Finding> findings) {
  std::vector<std::set<Place>> blocks;
  for (const Finding& finding : findings) {
    if (!finding.suspicion.tensors.empty()) {
      blocks.push_back(region_around(model, finding.suspicion.tensors).operators);
    }
  }
  return blocks;
}

using TunedFrom = std::function<Tuned(const Candidate&)>;

/// `start` with the tuning that suits it once every layer is wide.
Candidate tuned_for_widest(const Candidate& start, const TunedFrom& tuned_from) {
  Candidate wide = start;
  wide.config.overrides.merge(widest_precisions(start));
  wide = tuned_from(wide).candidate;
  wide.config = start.config;
  return wide;
}

/// Widens layers until the budget is met, and returns them. `tuned` is always what `tuned_from` makes of
/// `start` with those layers, since a run from the saved configuration must come to the same.
Widened search(Candidate start, std::span<const std::set<Place>> blocks, const TunedFrom& tuned_from,
               const Split& split, const Subject& subject, Tuned& tuned) {
  Widened total;
  for (int round = 0; round < most_searches; ++round) {
    // Layers that were refitted to a ruined input would each look like a culprit once that input is mended.
    const bool is_untuned =
        tuned.fixes.empty() || (round == 0 && is_ruined(tuned.candidate, split.validation, subject.workers));
    Widened more = widen(is_untuned ? start : tuned.candidate, blocks,
                         is_untuned ? split.tuning : split.validation, subject.budget, subject.workers);
    if (!more.shortfall.empty() && !is_untuned) {
      // Clipping and biases that offset the errors of 8 bits are errors themselves in more.
      more = widen(tuned_for_widest(start, tuned_from), blocks, split.validation, subject.budget,
                   subject.workers);
    }
    if (more.precisions.empty()) {
      return round == 0 ? std::move(more) : std::move(total);
    }
    total.shortfall =
        "The search met the budget on other samples than these. More of them in --data make it surer";
    total.precisions.insert(more.precisions.begin(), more.precisions.end());
    total.fixes.insert(total.fixes.end(), more.fixes.begin(), more.fixes.end());
    start.config.overrides.insert(more.precisions.begin(), more.precisions.end());
    tuned = tuned_from(start);
    if (is_untuned && tuned.fixes.empty()) {
      break;
    }
  }
  return total;
}

}  // namespace

Optimized optimize(const Settings& settings, std::span<const Finding> findings, Subject& subject,
                   Report& report) {
  const bool may_widen =
      subject.budget.is_set() && (subject.recipe.allow_int16 || subject.recipe.allow_float);
  std::optional<Split> split;
  if (!subject.calibration.empty() && (settings.fix || may_widen)) {
    split = split_for(settings.fix ? "tune the model" : "search for layers to widen", subject.measured_on(),
                      subject, report);
  }
  if (!split) {
    return {.configuration = configuration_for(settings, subject.prepared, {})};
  }
  const auto tuned_from = [&](const Candidate& start) {
    const TuneOptions options{.may_equalize = settings.ranges.empty() && !has_given_scales(subject),
                              .workers = subject.workers};
    return settings.fix ? tune(start, *split, options) : Tuned{start};
  };
  const Candidate start{subject.prepared, subject.ranges, subject.recipe};
  Tuned tuned = tuned_from(start);
  const Widened widened = may_widen ? search(start, suspect_blocks(subject.prepared, findings), tuned_from,
                                             *split, subject, tuned)
                                    : Widened{};
  tuned.fixes.insert(tuned.fixes.end(), widened.fixes.begin(), widened.fixes.end());

  Optimized result{std::move(tuned.candidate.tuning), widened.shortfall,
                   configuration_for(settings, subject.prepared, widened.precisions)};
  adopt(std::move(tuned), subject, report);
  subject.tuning = std::move(split->tuning);
  const auto size_of = [](const Samples& samples) { return samples.data->size(); };
  if (!std::ranges::equal(split->held_out, subject.evaluation, {}, size_of, size_of)) {
    subject.held_out = std::move(split->held_out);
  }
  return result;
}

void optimize_float_model(Subject& subject, Report& report) {
  const std::optional<Split> split = split_for("tune the model", {}, subject, report);
  if (!split) {
    return;
  }
  const TuneOptions options{
      .may_equalize = !has_given_scales(subject), .float_model_only = true, .workers = subject.workers};
  adopt(tune({subject.prepared, subject.ranges, subject.recipe}, *split, options), subject, report);
}

}  // namespace tqlint
