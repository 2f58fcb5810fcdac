#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "lint/trial_text.h"
#include "measure/parts.h"
#include "rules/result/loss_text.h"
#include "rules/support/evidence.h"
#include "rules/support/outliers.h"
#include "rules/support/suspects.h"

namespace tqlint::accuracy_loss_rule {
namespace {

double percent(size_t part, size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string lost_class_text(const Diagnosed& stage, const OutputMeasurement& output) {
  const std::optional<int64_t> lost = lost_class(output);
  if (!lost) {
    return "";
  }
  const ClassAnswers& answers = output.classes.at(*lost);
  if (output.kind == OutputKind::mask) {
    return fmt::format(" (it keeps {} of the {} that the float model gives to class {} in {})", answers.kept,
                       counted(answers.count, "pixel"), *lost, counted(answers.samples, "sample"));
  }
  const auto is_its_entry = [&](const Samples& samples) { return samples.entry.key == output.signature; };
  const Classes* classes = std::ranges::find_if(stage.measured_on, is_its_entry)->data->classes();
  const bool has_name = classes != nullptr && *lost < std::ssize(classes->names);
  return fmt::format(" (it keeps {} of the float model's {} for class {})", answers.kept,
                     counted(answers.count, "right answer"),
                     has_name ? in_quotes(classes->names[*lost]) : std::to_string(*lost));
}

std::string fall_text(const Diagnosed& stage, const OutputMeasurement& output) {
  const Predictions& predictions = output.predictions;
  if (const MetricSums& metric = output.metric; metric.count > 0) {
    const double points = 100 / static_cast<double>(metric.count);
    return fmt::format("falls from {:.1f}% to {:.1f}% by the metric", metric.in_float * points,
                       metric.quantized * points);
  }
  if (predictions.labelled > 0) {
    return fmt::format("falls from {:.1f}% to {:.1f}% in top-1 accuracy{}",
                       percent(predictions.right_in_float, predictions.labelled),
                       percent(predictions.right(), predictions.labelled), lost_class_text(stage, output));
  }
  if (const std::optional<double> cosine = output.similarity.mean_cosine()) {
    return fmt::format(
        "has a cosine similarity of only {:.4f} with the float model's embedding, a drop of {:.2f} points",
        *cosine, 100 * (1 - *cosine));
  }
  const double share = percent(predictions.agreed, predictions.count);
  if (output.kind == OutputKind::detection) {
    return fmt::format("keeps only {:.1f}% of the float model's {}", share,
                       counted(predictions.count, "box", "boxes"));
  }
  return output.kind == OutputKind::mask
             ? fmt::format("has an IoU of {}{:.1f}% with the float model's mask{}",
                           lost_class(output) ? "" : "only ", share, lost_class_text(stage, output))
             : fmt::format("gives the float model's answer on only {:.1f}% of the samples", share);
}

std::string predictions_text(const Diagnosed& stage, const OutputMeasurement& output) {
  const Budget& budget = stage.budget;
  const std::string fall = fall_text(stage, output);
  return budget.max_drop_points
             ? fmt::format("{}, beyond the --max-drop of {}", fall, *budget.max_drop_points)
             : fall;
}

/// Only the figure that is held against the limit, with what it is a figure of.
std::string signal_text(const OutputMeasurement& output, const Quality& quality, const Budget& budget) {
  const bool mean_hides_it = output.deviation.sqnr_db() >= limit_db(budget);
  std::string of_what = mean_hides_it ? " once its mean is removed" : "";
  if (!quality.part.empty()) {
    of_what = " in " + quality.part;
  }
  return fmt::format("has an SQNR of {}{}, under {} {:g} dB", figure_of(quality), of_what,
                     budget.min_sqnr_db ? "the --min-sqnr of" : "the limit of", limit_db(budget));
}

std::string search_text(const SearchOutcome& search) {
  switch (search.kind) {
    case SearchOutcome::Kind::met:
      return ". The search met the budget on the tuning samples, but not on these. More samples in "
             "--data make it more reliable";
    case SearchOutcome::Kind::missed:
      return ". This is the best mix of schemes that the search found";
    case SearchOutcome::Kind::out_of_reach:
      return fmt::format(
          ". Even with every layer as wide as --allow permits, the worst output has {:.1f} dB on the tuning "
          "samples{}",
          search.worst_db,
          search.passes_with_float_interface
              ? ". The integer interface is the obstacle: --input-type float32 "
                "--output-type float32 brings the budget within reach"
              : "");
    default:
      return "";
  }
}

std::string damage_text(const Diagnosed& stage, std::span<const Damage> damages) {
  std::string text;
  bool has_selection = false;
  for (const Damage& damage : damages) {
    const OutputMeasurement& output = stage.measurements.outputs[damage.output];
    // A detector's outputs are all chosen from the same boxes and scores.
    if (output.is_selection && std::exchange(has_selection, true)) {
      continue;
    }
    const Quality quality = quality_of(output, stage.budget);
    std::vector<std::string> signs;
    if (damage.to_predictions) {
      signs.push_back(predictions_text(stage, output));
    }
    if (damage.to_signal) {
      signs.push_back(signal_text(output, quality, stage.budget));
    }
    const Place in_float{output.port.tensor.subgraph, stage.deployed->partners[output.port.tensor]};
    const std::string name = output.is_end_to_end
                                 ? fmt::format("end to end, output '{}'", printable(output.name))
                                 : output_text(stage, in_float);
    text += fmt::format("{}{} {}", text.empty() ? "" : "; ", name, listed(signs));
  }
  return text;
}

/// One that gives nearly all the noise, or NaN.
void name_noisiest_sample(const Diagnosed& stage, const Damage& damage, Finding& finding) {
  const OutputMeasurement& output = stage.measurements.outputs[damage.output];
  const auto& [position, noise] = output.noisiest;
  const std::string sample = fmt::format("Sample {} of {}", position.number, printable(position.file));
  const double share = noise / output.deviation.noise;
  if (std::isnan(noise)) {
    finding.detail += fmt::format(". {} gives it NaN", sample);
    finding.superseded_by = anywhere({"nan-calib"});
  } else if (damage.to_signal && output.samples >= fewest_to_judge && share > 0.9) {
    finding.detail += fmt::format(". {} alone gives {:.0f}% of the noise", sample, std::floor(100 * share));
    finding.help = "Look at that sample, and fix or drop it if it is corrupt.\n" + finding.help;
  }
}

void name_causes(std::span<const std::string> causes, Finding& finding) {
  std::vector<std::string> rules;
  for (const std::string& cause : causes) {
    if (std::ranges::count(rules, cause) == 0) {
      rules.push_back(cause);
    }
  }
  finding.detail += fmt::format(". The {} {}", rules.size() > 1 ? "causes are" : "cause is", listed(rules));
  finding.help = fmt::format("See {}.", listed(rules));
}

/// Only options that were tried, and helped.
void offer_remedies(const Diagnosed& stage, const Diagnosis& diagnosis, size_t causes, Finding& finding) {
  const bool is_news = diagnosis.loss || causes > 1;
  if (is_news && diagnosis.in_float && diagnosis.in_float->helps) {
    offer_remedy(stage,
                 causes > 0 ? "Keeping the layers of all these causes in float"
                            : "Keeping the layers named above in float",
                 *diagnosis.in_float, finding);
  }
  if (diagnosis.same_type_in_float && diagnosis.same_type_in_float->helps) {
    offer_remedy(stage, "Keeping every layer of that type in float", *diagnosis.same_type_in_float, finding);
  }
  if (diagnosis.in_int16 && diagnosis.in_int16->helps) {
    offer_remedy(stage, "If the target runs 16-bit activations, using them", *diagnosis.in_int16, finding);
  }
}

/// The flags that accept this much damage, in whole decibels and points. None where nobody should be led to
/// accept it, since an output is hardly more than noise.
std::vector<std::string> budget_met(const Measurements& measurements, std::span<const Damage> damages) {
  double least_db = exact_db;
  double most_drop = 0;
  for (const OutputMeasurement& output : measurements.outputs) {
    if (output.is_judged) {
      least_db = std::min(least_db, quality_of(output, {.min_sqnr_db = 0}).db);
      most_drop = std::max(most_drop, drop_points(output).value_or(0));
    }
  }
  if (least_db < 2 * significant_db) {
    return {};
  }
  std::vector<std::string> flags;
  if (std::ranges::any_of(damages, &Damage::to_signal)) {
    flags.push_back(fmt::format("--min-sqnr {}", std::floor(least_db)));
  }
  if (std::ranges::any_of(damages, &Damage::to_predictions)) {
    flags.push_back(fmt::format("--max-drop {}", std::ceil(most_drop)));
  }
  return flags;
}

std::map<std::string, double> missed_limits(std::span<const Damage> damages, const Budget& budget) {
  std::map<std::string, double> limits;
  if (budget.min_sqnr_db && std::ranges::any_of(damages, &Damage::to_signal)) {
    limits["min-sqnr"] = *budget.min_sqnr_db;
  }
  if (budget.max_drop_points && std::ranges::any_of(damages, &Damage::to_predictions)) {
    limits["max-drop"] = *budget.max_drop_points;
  }
  return limits;
}

std::string_view lacks_numbers(const Diagnosed& stage) {
  const auto has_figures = [](const OutputMeasurement& output) {
    return output.is_judged && (output.deviation.count > 0 || output.is_selection);
  };
  const auto has_signal = [&](const OutputMeasurement& output) {
    return has_figures(output) &&
           (output.kind != OutputKind::regression || output.is_selection || output.deviation.varies());
  };
  const std::vector<OutputMeasurement>& outputs = stage.measurements.outputs;
  if (std::ranges::none_of(outputs, has_figures)) {
    return "no output gave float32 or integer values to compare";
  }
  // On calibration samples that differ, an output that never varies is the matter of dead-output.
  const bool tells_nothing =
      std::ranges::none_of(outputs, has_signal) && (!stage.evaluation.empty() || stage.distinct_samples == 1);
  return tells_nothing ? "every sample gives the same output, so an SQNR cannot be computed" : "";
}

std::vector<Finding> check(const Diagnosed& stage) {
  const std::vector<Damage> damages = find_damage(stage.measurements, stage.budget);
  if (damages.empty()) {
    return {};
  }
  Finding finding{.help = "Check that the calibration data is preprocessed as the model's real input is.",
                  .limits = missed_limits(damages, stage.budget)};
  finding.message =
      fmt::format("the quantized model {}: {}", finding.limits.empty() ? "is damaged" : "misses its budget",
                  damage_text(stage, damages));
  for (const Damage& damage : damages) {
    finding.causes[fmt::format("output {}", damage.output)] = 1;
  }
  // To have missed a strict budget is no excuse for ruin.
  for (const Damage& damage : find_damage(stage.measurements, {})) {
    finding.causes[fmt::format("output {}, by the default limits", damage.output)] = 1;
  }
  const std::vector<std::string> causes =
      stage.diagnosis ? stage.diagnosis->causes : std::vector<std::string>();
  if (!causes.empty()) {
    name_causes(causes, finding);
  }
  if (stage.diagnosis) {
    if (stage.diagnosis->loss) {
      explain_loss(stage, *stage.diagnosis->loss, causes.empty(), finding);
    }
    if (causes.empty() && stage.optimized && calibration_outliers(*stage.optimized)) {
      finding.help = "See range-clipping first: outlier samples set the ranges.";
    }
    offer_remedies(stage, *stage.diagnosis, causes.size(), finding);
  }
  name_noisiest_sample(stage, damages.front(), finding);
  const bool is_past_curing =
      stage.diagnosis && stage.diagnosis->in_float && !stage.diagnosis->in_float->passes;
  if (finding.limits.empty() && (causes.empty() || is_past_curing)) {
    finding.other_ways.emplace_back("To accept the loss, set a budget with --min-sqnr or --max-drop.");
    if (const std::vector<std::string> flags = budget_met(stage.measurements, damages); !flags.empty()) {
      finding.other_ways.back() += " This model meets:" + flags_as_code(flags);
    }
  }
  if (stage.optimized) {
    finding.detail += search_text(stage.optimized->search);
  }
  return {finding};
}

void advise_fix(const Stages& stages, Finding& finding) {
  const std::shared_ptr<const Diagnosis>& diagnosis = stages.as<Diagnosed>()->diagnosis;
  if (!diagnosis || !diagnosis->loss) {
    return;
  }
  if (diagnosis->loss->is_in_other_constant) {
    finding.help +=
        "\nTry --fix with --allow int16,float, which gives more bits to the layers that need them.";
  } else if (diagnosis->loss->source == Loss::Source::weights) {
    finding.help +=
        "\n"
        "Try --fix, which adjusts the rounding of the weights and corrects the biases.";
  } else if (diagnosis->loss->source == Loss::Source::rounding) {
    finding.help +=
        "\n"
        "Try --fix, which clips ranges where that lowers the error. With --allow int16,float it also gives "
        "more bits to the layers that need them.";
  }
}

}  // namespace

Rule rule() {
  return {
      .id = "accuracy-loss",
      .summary = "The quantized model is damaged, or misses its budget",
      .page =
          {.detects =
               "An output of the quantized model that misses one of these default limits:\n"
               "\n"
               "- Its SQNR is at least 15 dB once its mean is removed. So is that of each part, "
               "which is a tensor concatenated into it, or a group of columns whose size differs "
               "eightfold from the others.\n"
               "- With labels, top-1 accuracy falls by at most 3 points, or by no more than "
               "chance explains (McNemar's test, at two standard deviations).\n"
               "- With labels, each class keeps half of the float model's right answers, less two "
               "standard deviations, if those are ten or more. It is no loss if its recall falls by under 10 "
               "points, or if classes that the float model mistook for it gain over half as much.\n"
               "- Without labels, a classifier's top-1 agreement with the float model is at least "
               "83%, less two standard deviations.\n"
               "- A mask that is given as scores has an IoU of at least 50% with the float model's, if "
               "the two cover 100 pixels or more.\n"
               "- Each class of a mask keeps a tenth of its pixels, if it has 100 or more in at least "
               "five samples.\n"
               "- An integer output agrees with the float model's at least 90% of the time.\n"
               "- After non-max suppression, 80% of the float model's boxes remain. With fewer "
               "than 20 boxes, the boxes and scores before it are judged instead.\n"
               "\n"
               "`--min-sqnr` replaces the first limit and `--max-drop` the others. Either one "
               "lifts the limits on top-1 agreement and on a mask of scores. State outputs are not "
               "judged. With "
               "`--outputs`, the original model's outputs are judged. A regression or an embedding must "
               "also meet the limits without its outlier samples, which docs/quantizing.md defines. "
               "The limits are chosen defaults, and that page says what each means.",
           .hurts = "The converter reports nothing. The model loads, runs and gives wrong answers.",
           .example = "Class scores of 0 to 1 concatenated with box coordinates of 0 to 640.",
           .remedy =
               "Run the report's `Next:` command, or fix the causes that the finding names. If it names "
               "no rule, it says whether the loss is in the weights, in rounding or in clipping, and in "
               "which tensors. Options that it prints with a figure were measured."},
      .messages = {"Tensor range is too wide to be quantized."},
      .general_messages = {"fully_quantize: 0"},
      .checks = {Check{check, lacks_numbers}},
      .advise_fix = advise_fix,
  };
}

}  // namespace tqlint::accuracy_loss_rule
