#include "job/optimizing.h"

#include "job/saved_configuration.h"
#include "model/fake_quantization.h"
#include "quantize/assign.h"
#include "tune/tune.h"
#include "tune/widen.h"

namespace tqlint {
namespace {

/// Equalizing changes what inner tensors hold, so that a range from training or from the user would not fit.
bool has_given_scales(const Subject& subject) {
  return !subject.recipe.pins.empty() || is_quantization_aware(subject.model);
}

void adopt(Tuned tuned, Subject& subject, Report& report) {
  subject.prepared = std::move(tuned.candidate.model);
  subject.ranges.tensors = std::move(tuned.candidate.ranges.tensors);
  subject.ranges.intermediates = std::move(tuned.candidate.ranges.intermediates);
  subject.recipe = std::move(tuned.candidate.recipe);
  subject.layout = assign(subject.prepared, subject.recipe);
  std::ranges::move(tuned.fixes, std::back_inserter(report.fixes));
}

}  // namespace

Optimized optimize(const Settings& settings, Subject& subject, Report& report) {
  const bool may_widen =
      subject.budget.is_set() && (subject.recipe.allow_int16 || subject.recipe.allow_float);
  if (subject.calibration.empty() || (!settings.fix && !may_widen)) {
    return {.configuration = configuration_for(settings, subject.prepared, {})};
  }
  const auto tuned_from = [&](const Candidate& start) {
    const TuneOptions options{.may_equalize = settings.ranges.empty() && !has_given_scales(subject),
                              .workers = subject.workers};
    return settings.fix ? tune(start, subject.calibration, options) : Tuned{start};
  };
  Candidate start{subject.prepared, subject.ranges, subject.recipe};
  Tuned tuned = tuned_from(start);

  // Layers that were refitted to a ruined input would each look like a culprit once that input is mended.
  const bool starts_untuned =
      may_widen && settings.fix && is_ruined(tuned.candidate, subject.calibration, subject.workers);
  const Widened widened = may_widen ? widen(starts_untuned ? start : tuned.candidate, subject.calibration,
                                            subject.budget, subject.workers)
                                    : Widened{};
  if (!widened.precisions.empty()) {
    if (starts_untuned) {
      tuned = {start};
    }
    // What helped before need not help now, and a run from the saved result will tune afresh too.
    start.recipe.precisions.insert(widened.precisions.begin(), widened.precisions.end());
    tuned.candidate.recipe.precisions.insert(widened.precisions.begin(), widened.precisions.end());
    Tuned afresh = tuned_from(start);
    if (settings.fix &&
        meets_budget(afresh.candidate, subject.calibration, subject.budget, subject.workers)) {
      tuned = std::move(afresh);
    }
    tuned.fixes.insert(tuned.fixes.end(), widened.fixes.begin(), widened.fixes.end());
  }
  Optimized result{std::move(tuned.candidate.tuning), widened.shortfall,
                   configuration_for(settings, subject.prepared, widened.precisions)};
  adopt(std::move(tuned), subject, report);
  return result;
}

void optimize_float_model(Subject& subject, Report& report) {
  const TuneOptions options{
      .may_equalize = !has_given_scales(subject), .float_model_only = true, .workers = subject.workers};
  adopt(tune({subject.prepared, subject.ranges, subject.recipe}, subject.calibration, options), subject,
        report);
}

}  // namespace tqlint
