#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "lint/rule.h"
#include "lint/trial_text.h"
#include "rules/result/loss_text.h"
#include "rules/support/suspects.h"

namespace tqlint {
namespace {

double percent(size_t part, size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string fall_text(const OutputMeasurement& output) {
  const Choices& choices = output.choices;
  if (const MetricSums& metric = output.metric; metric.count > 0) {
    const double points = 100 / static_cast<double>(metric.count);
    return fmt::format("falls from {:.1f}% to {:.1f}% by the metric", metric.in_float * points,
                       metric.quantized * points);
  }
  if (choices.labelled > 0) {
    return fmt::format("falls from {:.1f}% to {:.1f}% in top-1 accuracy",
                       percent(choices.right_in_float, choices.labelled),
                       percent(choices.right(), choices.labelled));
  }
  const double share = percent(choices.agreed, choices.count);
  if (output.kind == OutputKind::detection) {
    return fmt::format("keeps only {:.1f}% of the float model's {}", share,
                       counted(choices.count, "box", "boxes"));
  }
  return output.kind == OutputKind::mask
             ? fmt::format("has an IoU of only {:.1f}% with the float model's mask", share)
             : fmt::format("gives the float model's answer only {:.1f}% of the time", share);
}

std::string choices_text(const OutputMeasurement& output, const Budget& budget) {
  const std::string fall = fall_text(output);
  return budget.max_drop_points ? fmt::format("{}, and --max-drop is {}", fall, *budget.max_drop_points)
                                : fall;
}

std::string signal_text(const OutputMeasurement& output, const Standing& standing, const Budget& budget) {
  const double whole = output.deviation.sqnr_db();
  const std::string limit = budget.min_sqnr_db
                                ? fmt::format("and --min-sqnr is {}", *budget.min_sqnr_db)
                                : fmt::format("where {} dB is the least to trust", least_sqnr_db);
  if (output.is_selection) {
    return fmt::format("has {:.1f} dB of signal over noise in {}, {}", standing.db, standing.part, limit);
  }
  if (budget.min_sqnr_db || (whole < least_sqnr_db && standing.part.empty())) {
    return fmt::format("has {:.1f} dB of signal over noise, {}", whole, limit);
  }
  if (standing.part.empty()) {
    return fmt::format("has {:.1f} dB of signal over noise, but only {:.1f} dB once its mean is removed",
                       whole, standing.db);
  }
  return fmt::format("has {:.1f} dB of signal over noise as a whole, {} only {:.1f} dB in {}", whole,
                     whole < least_sqnr_db ? "and" : "but", standing.db, standing.part);
}

std::string damage_text(const Subject& subject, std::span<const Damage> damages) {
  std::string text;
  bool has_selection = false;
  for (const Damage& damage : damages) {
    const OutputMeasurement& output = subject.measurements.outputs[damage.output];
    // A detector's outputs are all chosen from the same boxes and scores.
    if (output.is_selection && std::exchange(has_selection, true)) {
      continue;
    }
    const Standing standing = standing_of(output, subject.budget);
    std::vector<std::string> signs;
    if (damage.to_choices) {
      signs.push_back(choices_text(output, subject.budget));
    }
    if (damage.to_signal) {
      signs.push_back(signal_text(output, standing, subject.budget));
    }
    const Place in_float{output.port.tensor.subgraph, subject.quantized.partners[output.port.tensor]};
    const std::string name = output.is_end_to_end
                                 ? fmt::format("end to end, output '{}'", printable(output.name))
                                 : output_text(subject, in_float);
    text += fmt::format("{}{} {}", text.empty() ? "" : "; ", name, listed(signs));
  }
  return text;
}

std::vector<const Finding*> confirmed_causes(const Subject& subject) {
  std::vector<const Finding*> causes;
  for (const Finding& finding : subject.findings) {
    if (finding.predicts_damage && finding.severity == Severity::error) {
      causes.push_back(&finding);
    }
  }
  return causes;
}

void name_causes(std::span<const Finding* const> causes, Finding& finding) {
  std::vector<std::string> rules;
  for (const Finding* cause : causes) {
    if (std::ranges::count(rules, cause->rule) == 0) {
      rules.push_back(cause->rule);
    }
  }
  finding.message += fmt::format(". The {} {}", rules.size() > 1 ? "causes are" : "cause is", listed(rules));
  finding.help = fmt::format("See {}.", listed(rules));
}

/// Only options that were tried, and helped.
void offer_reliefs(const Subject& subject, const Diagnosis& diagnosis, size_t causes, Finding& finding) {
  const bool is_news = diagnosis.loss || causes > 1;
  if (is_news && diagnosis.in_float && diagnosis.in_float->helps) {
    finding.other_ways +=
        fmt::format("\nKeeping {} in float {}", causes > 0 ? "all of these" : "what is named here",
                    relief_text(subject, *diagnosis.in_float));
  }
  if (diagnosis.of_its_kind && diagnosis.of_its_kind->helps) {
    finding.other_ways +=
        "\nKeeping every layer of that type in float " + relief_text(subject, *diagnosis.of_its_kind);
  }
  if (diagnosis.in_int16 && diagnosis.in_int16->helps) {
    finding.other_ways +=
        "\nIf the target runs 16-bit activations, using them " + relief_text(subject, *diagnosis.in_int16);
  }
}

/// In whole decibels. Nothing where nobody should be led to accept it: an output is hardly more than noise,
/// or the figure would hide a part that is.
std::optional<int> budget_met(const Measurements& measurements) {
  double least = std::numeric_limits<int>::max();
  for (const OutputMeasurement& output : measurements.outputs) {
    if (!output.is_judged) {
      continue;
    }
    if (!output.is_selection && standing_of(output, {}).db < 2 * telling_db) {
      return std::nullopt;
    }
    least = std::min(least, standing_of(output, {.min_sqnr_db = 0}).db);
  }
  return least < 2 * telling_db ? std::nullopt : std::optional(static_cast<int>(std::floor(least)));
}

std::vector<Finding> check(const Subject& subject) {
  const std::vector<Damage> damages = find_damage(subject.measurements, subject.budget);
  if (damages.empty()) {
    return {};
  }
  Finding finding{.message = fmt::format("the quantized model {}: {}",
                                         subject.budget.is_set() ? "misses its budget" : "is damaged",
                                         damage_text(subject, damages)),
                  .help = "Check that the calibration data is preprocessed as the model's real input is."};
  const std::vector<const Finding*> causes = confirmed_causes(subject);
  if (!causes.empty()) {
    name_causes(causes, finding);
  }
  if (subject.diagnosis) {
    if (subject.diagnosis->loss) {
      explain_loss(subject, *subject.diagnosis->loss, causes.empty(), finding);
    }
    if (causes.empty() && has_wild_samples(subject)) {
      finding.help = "See range-clipping first: a few wild samples set the ranges.";
    }
    offer_reliefs(subject, *subject.diagnosis, causes.size(), finding);
  }
  const bool is_past_curing =
      subject.diagnosis && subject.diagnosis->in_float && !subject.diagnosis->in_float->heals;
  if (!subject.budget.is_set() && (causes.empty() || is_past_curing)) {
    finding.other_ways += "\nTo accept the loss, set a budget with --min-sqnr or --max-drop.";
    if (const std::optional<int> met = budget_met(subject.measurements)) {
      finding.other_ways += fmt::format(" This model meets:\n  --min-sqnr {}", *met);
    }
  }
  return {finding};
}

}  // namespace

Rule accuracy_loss_rule() {
  return {
      .id = "accuracy-loss",
      .summary = "The quantized model is damaged, or misses its budget",
      .stage = Stage::result,
      .page =
          {.detects =
               "With no budget: an output, or a part of one, with under 15 dB of signal over noise once its "
               "mean is removed; top-1 accuracy that falls by more than 3 points and by more than chance "
               "explains (McNemar's test, at two deviations); or an integer output that agrees with the "
               "float model's less than 90% of the time. `--min-sqnr` and `--max-drop` replace these limits. "
               "The parts of an output are the tensors joined into it, or groups of its columns that differ "
               "eightfold in size. Behind non-max suppression, 80% of the float model's boxes must survive; "
               "with fewer than 20 boxes, the boxes and scores that feed it are judged. State is not judged, "
               "and after a cut the outputs of the tail are.",
           .hurts = "The converter gives no sign of it: the model loads, runs and answers wrongly.",
           .example = "Class scores of 0 to 1 concatenated with box coordinates of 0 to 640.",
           .remedy = "The finding names the rules whose causes were confirmed. Where none fits, it says "
                     "whether weights, rounding or clipping lose the signal, and in which tensors. Any "
                     "options that it prints were tried, and helped by as much as it says."},
      .messages = {"Tensor range is too wide to be quantized.", "fully_quantize: 0"},
      .check = check,
  };
}

}  // namespace tqlint
