#include <cmath>

#include <fmt/core.h>

#include "lint/context.h"
#include "lint/rule.h"
#include "rules/gate/regression.h"

namespace tqlint {
namespace {

using Aspect = Change::Aspect;

double fall_of(const Change& change) {
  return std::get<double>(change.before) - std::get<double>(change.after);
}

std::string_view score_name(Aspect aspect) {
  switch (aspect) {
    case Aspect::top1:
      return "top-1 accuracy";
    case Aspect::iou:
      return "overlap with the float model's mask";
    case Aspect::boxes_kept:
      return "the float model's boxes that it keeps";
    case Aspect::metric:
      return "the metric";
    default:
      return "agreement with the float model";
  }
}

std::optional<std::string> loss(const Change& change, const Tolerances& tolerances) {
  if (change.aspect == Aspect::sqnr_db && fall_of(change) > tolerances.sqnr_db) {
    return fmt::format("{} of signal over noise (the tolerance is {} dB)", from_to(change),
                       tolerances.sqnr_db);
  }
  // The baseline's share is rounded, which must not turn a fall of exactly the tolerance into a failure.
  constexpr double rounding_points = 0.005;
  if (is_share(change.aspect) && fall_of(change) * 100 > tolerances.accuracy_points + rounding_points) {
    return fmt::format("{} in {} (the tolerance is {} point{})", from_to(change), score_name(change.aspect),
                       tolerances.accuracy_points, tolerances.accuracy_points == 1 ? "" : "s");
  }
  const double most_growth = std::pow(10, tolerances.sqnr_db / 20);
  if (change.aspect == Aspect::mean_error &&
      std::get<double>(change.after) > most_growth * std::get<double>(change.before)) {
    return fmt::format("behind in mean error, {} (the tolerance is {:.2f} times)", from_to(change),
                       most_growth);
  }
  return std::nullopt;
}

/// Of the layers that grew noisier, the one that is now the noisiest.
const Change* likeliest_cause(const std::vector<Change>& changes) {
  const Change* cause = nullptr;
  for (const Change& change : changes) {
    if (change.aspect == Aspect::local_sqnr_db && fall_of(change) > 0 &&
        (cause == nullptr || std::get<double>(change.after) < std::get<double>(cause->after))) {
      cause = &change;
    }
  }
  return cause;
}

std::vector<Finding> check(const Subject& subject) {
  const std::vector<Change> changes = changes_from_baseline(subject);
  std::string losses;
  const Change* previous = nullptr;
  for (const Change& change : changes) {
    const std::optional<std::string> how = loss(change, subject.policy.tolerances);
    if (how && previous != nullptr && previous->name == change.name) {
      losses += " and " + *how;
    } else if (how) {
      losses += fmt::format("{}output {} fell {}", losses.empty() ? "" : "; ", in_quotes(change.name), *how);
      previous = &change;
    }
  }
  if (losses.empty()) {
    return {};
  }
  Finding finding{.message = "the quantized model is worse than the baseline's: " + losses,
                  .help = fmt::format(
                      "Check that the data and its preprocessing are the baseline's, then look at the layers "
                      "that changed. --tolerance sqnr=DB,accuracy=POINTS allows more. {}",
                      renew_the_baseline)};
  if (const Change* cause = likeliest_cause(changes)) {
    finding.message += fmt::format(". Of the layers that grew noisier the worst is {}, {}",
                                   in_quotes(cause->name), from_to(*cause));
  }
  return {finding};
}

}  // namespace

Rule accuracy_regression_rule() {
  return {
      .id = "accuracy-regression",
      .summary = "The quantized model is less accurate than the baseline's",
      .stage = Stage::gate,
      .page =
          {.detects =
               "With `--baseline`, when both runs measured: an output whose signal over noise, or whose own "
               "score (top-1 accuracy, agreement, IoU, boxes kept or the user's metric), fell by more than "
               "`--tolerance` allows. A regression's mean error may grow by as many decibels as its noise.",
           .hurts = "A model can lose much and still pass the fixed limits of `accuracy-loss`.",
           .example = "Retraining without weight decay widens one layer's range, and the output loses 8 dB.",
           .remedy =
               "Find the layer among the report's changes. If the loss is accepted, make a new baseline."},
      .check = check,
  };
}

}  // namespace tqlint
