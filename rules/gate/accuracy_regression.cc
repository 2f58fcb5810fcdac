#include <algorithm>

#include <fmt/format.h>

#include "lint/context.h"
#include "lint/rule.h"
#include "rules/gate/regression.h"

namespace tqlint::accuracy_regression_rule {
namespace {

using Aspect = Change::Aspect;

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

std::string loss_text(const Change& change, const Tolerances& tolerances) {
  if (is_share(change.aspect)) {
    return fmt::format("{} in {} (the tolerance is {} point{})", from_to(change), score_name(change.aspect),
                       tolerances.accuracy_points, tolerances.accuracy_points == 1 ? "" : "s");
  }
  if (change.aspect == Aspect::mean_error) {
    return fmt::format("behind in mean error, {} (the tolerance is {:.2f} times)", from_to(change),
                       growth_of(tolerances));
  }
  return fmt::format("{} in SQNR{} (the tolerance is {} dB)", from_to(change),
                     change.aspect == Aspect::sqnr_db ? "" : " in its worst part", tolerances.sqnr_db);
}

const Change* change_to(const Change& output, Aspect aspect, std::span<const Change> changes) {
  const auto found = std::ranges::find_if(changes, [&](const Change& change) {
    return change.part == output.part && change.name == output.name && change.aspect == aspect;
  });
  return found == changes.end() ? nullptr : &*found;
}

/// The same score of the float model, if its fall accounts for most of this one.
const Change* fall_in_float(const Change& score, std::span<const Change> changes) {
  if (score.aspect != Aspect::top1 && score.aspect != Aspect::metric) {
    return nullptr;
  }
  const Change* in_float =
      change_to(score, score.aspect == Aspect::top1 ? Aspect::float_top1 : Aspect::float_metric, changes);
  return in_float != nullptr && 2 * fall_of(*in_float) > fall_of(score) ? in_float : nullptr;
}

/// The outputs' figures that fell by more than both the tolerance and chance.
std::vector<Change> regressions_among(std::vector<Change> changes, const Tolerances& tolerances) {
  std::erase_if(changes, [&](const Change& change) {
    return !falls_beyond(tolerances, change) || may_be_chance(change);
  });
  // Where the whole fell, that its worst part did too is no news.
  const std::vector<Change> all = changes;
  std::erase_if(changes, [&](const Change& change) {
    return change.aspect == Aspect::worst_part_sqnr_db && change_to(change, Aspect::sqnr_db, all) != nullptr;
  });
  return changes;
}

std::string losses_text(std::span<const Change> losses, const Tolerances& tolerances) {
  std::string text;
  for (size_t i = 0; i < losses.size(); ++i) {
    if (i > 0 && losses[i - 1].name == losses[i].name) {
      text += " and ";
    } else {
      text += fmt::format("{}output {} fell ", i > 0 ? "; " : "", in_quotes(losses[i].name));
    }
    text += loss_text(losses[i], tolerances);
  }
  return text;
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

Finding float_model_finding(const Change& score, const Change& in_float) {
  return {
      .message = "the float model itself is worse than the baseline's",
      .detail =
          fmt::format(": before any quantizing, output {} fell {} in {}, and so the quantized model fell {}",
                      in_quotes(score.name), from_to(in_float), score_name(score.aspect), from_to(score)),
      .help = fmt::format("Look at the training and the export, and check that the data, its labels and its "
                          "preprocessing are the baseline's. {}",
                          renew_the_baseline)};
}

std::vector<Finding> check(const Finished& stage) {
  const std::vector<Change>& changes = stage.changes;
  const std::vector<Change> losses = regressions_among(changes, stage.tolerances);
  if (losses.empty()) {
    return {};
  }
  // A worse model is less sure of its answers, which moves every other figure as well.
  for (const Change& loss : losses) {
    if (const Change* in_float = fall_in_float(loss, changes)) {
      return {float_model_finding(loss, *in_float)};
    }
  }
  Finding finding{
      .message = "the quantized model is worse than the baseline's: " + losses_text(losses, stage.tolerances),
      .help =
          fmt::format("Check that the data and its preprocessing are the baseline's, then look at the layers "
                      "that changed. --tolerance sqnr=DB,accuracy=POINTS allows more. {}",
                      renew_the_baseline)};
  if (const Change* cause = likeliest_cause(changes)) {
    finding.detail +=
        fmt::format(". The layer whose SQNR fell most is {}, {}", in_quotes(cause->name), from_to(*cause));
  }
  return {finding};
}

std::string_view lacks_measurements(const Finished& stage) {
  if (!stage.baseline) {
    return lacks_baseline(stage);
  }
  if (std::ranges::none_of(stage.baseline->outputs,
                           [](const PortRow& row) { return row.sqnr_db.has_value(); })) {
    return "the baseline was not measured";
  }
  return stage.measured_samples > 0 ? "" : "this run was not measured";
}

}  // namespace

Rule rule() {
  return {
      .id = "accuracy-regression",
      .summary = "The quantized model is less accurate than the baseline's",
      .page =
          {.detects =
               "With `--baseline`, when both runs were measured, an output that got worse by more than "
               "`--tolerance` allows and more than chance explains. The figures compared are its SQNR, that "
               "of its worst part, and its own score: top-1 accuracy, agreement, IoU, boxes kept, mean error "
               "or the user's metric. If the float model itself got worse, the finding says so.",
           .hurts = "A model can lose much and still pass the fixed limits of `accuracy-loss`.",
           .example = "Retraining without weight decay widens one layer's range, and the output loses 8 dB.",
           .remedy =
               "Find the layer among the report's changes. If the loss is accepted, make a new baseline."},
      .checks = {Check{check, lacks_measurements}},
      .needs_baseline = true,
  };
}

}  // namespace tqlint::accuracy_regression_rule
