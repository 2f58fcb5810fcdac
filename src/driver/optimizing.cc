#include "driver/optimizing.h"

#include <algorithm>

#include "base/error.h"
#include "model/fake_quantization.h"
#include "optimize/optimize.h"
#include "optimize/region.h"
#include "optimize/split.h"
#include "optimize/tuning/tune.h"
#include "options/saved_configuration.h"
#include "quantize/assign.h"

namespace tqlint {
namespace {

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
  OptimizeOptions options{.workers = subject.workers};
  if (settings.fix) {
    options.tuning = {.may_equalize = settings.ranges.empty() && !has_given_scales(subject),
                      .workers = subject.workers};
  }
  if (may_widen) {
    options.budget = subject.budget;
    options.blocks = suspect_blocks(subject.prepared, findings);
  }
  Optimization found = tune_and_widen({subject.prepared, subject.ranges, subject.recipe}, *split, options);
  Optimized result{std::move(found.tuned.candidate.tuning), found.shortfall,
                   configuration_for(settings, subject.prepared, found.widened)};
  adopt(std::move(found.tuned), subject, report);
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
