#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "quantize/calibrate.h"
#include "rules/data/class_order.h"
#include "rules/support/evidence.h"
#include "runtime/failure.h"

namespace tqlint::dead_output_rule {
namespace {

/// Half a step of an int8 tensor whose range starts at zero.
constexpr double least_variation = 0.002;
constexpr double unnoticeable = 1e-6;
constexpr size_t fewest_samples = 4;

constexpr size_t fewest_labels = 30;
constexpr double least_skill = 0.15;  // Of the way from guessing to no mistakes.

constexpr size_t most_evaluation_samples = 300;

constexpr std::string_view fix_first =
    "Check that the samples are preprocessed as in training (--save-samples shows what the model gets), and "
    "that the trained weights were loaded before the export. This is not quantization's fault.";

constexpr std::string_view small_answer =
    "\n"
    "If the output really is a large offset plus a small change, int8 cannot hold it. Pass --fix "
    "--output-type float32 to add the offset in float.";

std::optional<Finding> same_answer(const Model& model, const CalibratedEntry& entry) {
  const std::vector<OutputObservation>& outputs = entry.observed.outputs;
  const size_t count = entry.samples.data->size();
  if (outputs.empty() || count < fewest_samples) {
    return std::nullopt;
  }
  const double variation = std::ranges::max_element(outputs, {}, &OutputObservation::variation)->variation;
  if (variation >= least_variation) {
    return std::nullopt;
  }
  const Port& port = entry.samples.entry.outputs.front();
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("the float model gives all {} the same answer", counted(count, "sample")),
      .detail =
          fmt::format(": {} {}", outputs.size() > 1 ? "the outputs" : "output " + in_quotes(port.name),
                      variation < unnoticeable ? "did not change"
                                               : fmt::format("changed by at most {:.2g}%", 100 * variation)),
      .help = std::string(fix_first) + " If the samples are all of one kind, add the others." +
              (variation < unnoticeable ? "" : std::string(small_answer)),
      .location = {.tensor = model.tensor(port.tensor).origin},
      .causes = {{"one answer", 1}},
  };
}

std::string advice_on_labels(const CalibratedEntry& entry, const std::optional<ClassOrder>& order) {
  const Classes* classes = entry.samples.data->classes();
  for (const int shift : {1, -1}) {
    const FloatTrial shifted = trial_of(entry, [&](int choice) { return choice - shift; });
    if (classes != nullptr && !classes->by_name && shifted.beats(trial_of(entry))) {
      return fmt::format("The labels seem to be off by one: with y {} 1 it gets {} right.{}",
                         shift > 0 ? '+' : '-', share_text(shifted.accuracy()),
                         order ? " " + classes_advice(*order) : "");
    }
  }
  if (order) {
    return fmt::format(
        "The labels seem to be in another order than the model's classes: reordered, it gets {} right. {}",
        share_text(order->accuracy), classes_advice(*order));
  }
  return std::string(fix_first);
}

std::optional<Finding> missed_labels(const Model& model, const CalibratedEntry& entry) {
  const Dataset& data = *entry.samples.data;
  const OutputObservation* output = labelled_predictions(data, entry.observed);
  if (output == nullptr || data.size() < fewest_labels) {
    return std::nullopt;
  }
  const FloatTrial given = trial_of(entry);
  const bool is_guessing = given.skill() < least_skill;
  const std::optional<ClassOrder> order = better_class_order(entry, *output);
  // A model that works may well take one class for another that the data lacks, but hardly two for each
  // other.
  if (!is_guessing && !(order && order->only_swaps)) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::warning,
      .message =
          fmt::format("the float model gets only {} of the {} right, {}", share_text(given.accuracy()),
                      counted(data.size(), "labelled sample"),
                      is_guessing ? fmt::format("where guessing among {} classes gets {:.2g}%",
                                                output->classes, 100 / static_cast<double>(output->classes))
                                  : "and confuses whole classes with each other"),
      .help = advice_on_labels(entry, order),
      .location =
          {.tensor = model.tensor(entry.samples.entry.outputs[data.labelled_output().value()].tensor).origin},
      .causes = {{"missed labels", 1}},
  };
}

/// Calibration speaks for the labels of `--eval` only if it has enough of their kind: names, or numbers.
std::optional<Finding> missed_evaluation_labels(const Calibrated& stage, const Samples& calibration) {
  const Classes* calibrated =
      calibration.data->size() < fewest_labels ? nullptr : calibration.data->classes();
  for (const Samples& all : stage.evaluation) {
    const Classes* classes = all.data->classes();
    if (all.entry.subgraph != calibration.entry.subgraph || classes == nullptr ||
        (calibrated != nullptr && calibrated->by_name == classes->by_name)) {
      continue;
    }
    const Samples some = fewer(all, most_evaluation_samples);
    try {
      const Ranges ranges = calibrate(stage.prepared, {&some, 1}, {.threads = stage.workers.threads});
      std::optional<Finding> missed =
          missed_labels(stage.prepared, {some, ranges.observations->entries.front()});
      if (missed && calibrated != nullptr) {
        missed->help =
            "Label --data and --eval in the same way: one names its classes and the other numbers them. The "
            "figures above are from --eval.";
      }
      return missed;
    } catch (const OperatorError&) {
      return std::nullopt;  // Measuring runs the same samples, and reports it.
    }
  }
  return std::nullopt;
}

std::optional<Finding> check_entry(const Calibrated& stage, const CalibratedEntry& entry) {
  std::optional<Finding> finding = same_answer(stage.prepared, entry);
  finding = finding ? finding : missed_labels(stage.prepared, entry);
  return finding ? finding : missed_evaluation_labels(stage, entry.samples);
}

}  // namespace

Rule rule() {
  return {
      .id = "dead-output",
      .summary = "The float model gives one answer, or misses the labels",
      .page = {.detects =
                   "A float model whose outputs all change by less than 0.2% over four samples or more. With "
                   "30 labelled samples or more, also one that is hardly better than guessing (under 15% of "
                   "the way from chance to 100%), or that confuses whole classes. If another class order "
                   "fits the labels, the finding gives it as `--classes`. A change of 0.2% is half an int8 "
                   "step, so quantization would erase it. The other limits are chosen defaults, set so that "
                   "only a model that is nearly useless on this data is reported.",
               .hurts = "The float model is already broken, so its ranges mean nothing and quantization is "
                        "wrongly blamed.",
               .example = "A model that was exported before its weights were loaded.",
               .remedy = "Fix the float model, its data or the labels first."},
      .superseded_by = anywhere({"calib-dtype", "nan-calib", "fake-calib", "preprocess-mismatch"}),
      .checks = {entry_check(check_entry)},
  };
}

}  // namespace tqlint::dead_output_rule
