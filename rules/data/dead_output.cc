#include <algorithm>
#include <map>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "rules/support/evidence.h"

namespace tqlint {
namespace {

/// Half a step of an int8 tensor whose range starts at zero.
constexpr double least_variation = 0.002;
constexpr double unnoticeable = 1e-6;
constexpr size_t fewest_samples = 4;

constexpr size_t fewest_labels = 30;
constexpr double least_skill = 0.15;  // Of the way from guessing to no mistakes.
constexpr double good_accuracy = 0.5;
constexpr size_t fewest_for_each_class = 5;

constexpr std::string_view mend_first =
    "This is not quantization's doing. Check that the samples are prepared as in training (--save-samples "
    "shows what the model gets), and that the trained weights were loaded before the export.";

constexpr std::string_view small_answer =
    "\nIf so small a change is the answer, as for a quantity with a large offset, int8 cannot hold it: "
    "--fix --output-type float32 keeps an offset that the model adds at its end in float.";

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
      .message =
          fmt::format("the float model gives all {} the same answer: {} {}", counted(count, "sample"),
                      outputs.size() > 1 ? "the outputs" : "output " + in_quotes(port.name),
                      variation < unnoticeable ? "did not change"
                                               : fmt::format("changed by at most {:.2g}%", 100 * variation)),
      .help = std::string(mend_first) + " If the samples are all of one kind, add the others." +
              (variation < unnoticeable ? "" : std::string(small_answer)),
      .location = {.tensor = model.tensor(port.tensor).origin},
      .causes = {{"one answer", 1}},
  };
}

/// The accuracy if each label is moved by `shift`.
double shifted_accuracy(const Dataset& data, std::span<const int> choices, int shift) {
  double right = 0;
  for (size_t sample = 0; sample < choices.size(); ++sample) {
    right += data.label(sample) == choices[sample] - shift ? 1 : 0;
  }
  return right / static_cast<double>(choices.size());
}

/// The accuracy if each label stood for the class that its samples mostly get, no two for the same.
double renumbered_accuracy(const Dataset& data, std::span<const int> choices) {
  std::map<int, std::map<int, size_t>> counts;  // By label, then by choice.
  for (size_t sample = 0; sample < choices.size(); ++sample) {
    ++counts[data.label(sample).value_or(absent)][choices[sample]];
  }
  if (counts.size() < 2 || choices.size() < fewest_for_each_class * counts.size()) {
    return 0;
  }
  std::map<int, size_t> right;  // By choice.
  for (const auto& [label, chosen] : counts) {
    const auto& [choice, count] =
        *std::ranges::max_element(chosen, {}, [](const auto& c) { return c.second; });
    right[choice] = std::max(right[choice], count);
  }
  double total = 0;
  for (const auto& [choice, count] : right) {
    total += static_cast<double>(count);
  }
  return right.size() < 2 ? 0 : total / static_cast<double>(choices.size());
}

std::string advice_on_labels(const Dataset& data, std::span<const int> choices, double needed) {
  for (const int shift : {1, -1}) {
    if (const double accuracy = shifted_accuracy(data, choices, shift); accuracy >= needed) {
      return fmt::format("The labels seem to be off by one: with y {} 1 it gets {} right.",
                         shift > 0 ? '+' : '-', share_text(accuracy));
    }
  }
  if (const double accuracy = renumbered_accuracy(data, choices); accuracy >= needed) {
    return fmt::format(
        "The labels seem to be numbered in another order than the model's classes: renumbered, it gets {} "
        "right. Subfolders and class names are numbered in sorted order.",
        share_text(accuracy));
  }
  return std::string(mend_first);
}

std::optional<Finding> missed_labels(const Model& model, const CalibratedEntry& entry) {
  const Dataset& data = *entry.samples.data;
  const OutputObservation* output = labelled_choices(data, entry.observed);
  if (output == nullptr || data.size() < fewest_labels) {
    return std::nullopt;
  }
  const double accuracy = accuracy_of(entry).value();
  const double chance = 1 / static_cast<double>(output->classes);
  if (accuracy >= chance + least_skill * (1 - chance)) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format(
          "the float model gets only {} of the {} right, where guessing among {} classes gets "
          "{:.2g}%",
          share_text(accuracy), counted(data.size(), "labelled sample"), output->classes, 100 * chance),
      .help = advice_on_labels(data, output->choices, chance + good_accuracy * (1 - chance)),
      .location =
          {.tensor = model.tensor(entry.samples.entry.outputs[data.labelled_output().value()].tensor).origin},
      .causes = {{"missed labels", 1}},
  };
}

std::vector<Finding> check(const Subject& subject) {
  std::vector<Finding> findings;
  for (const CalibratedEntry& entry : calibrated_entries(subject)) {
    if (std::optional<Finding> same = same_answer(subject.prepared, entry)) {
      findings.push_back(std::move(*same));
    } else if (std::optional<Finding> missed = missed_labels(subject.prepared, entry)) {
      findings.push_back(std::move(*missed));
    }
  }
  return findings;
}

}  // namespace

Rule dead_output_rule() {
  return {
      .id = "dead-output",
      .summary = "The float model gives one answer, or misses the labels",
      .stage = Stage::range,
      .page =
          {.detects =
               "A float model none of whose outputs changes by 0.2% over four samples or more, which is half "
               "an int8 step. With 30 labelled calibration samples or more, one that is less than 15% of the "
               "way from guessing to no mistakes; the finding says if other class numbers would fit.",
           .hurts = "The ranges are those of a model that is not working, and quantization gets the blame.",
           .example = "A model that was exported before its weights were loaded.",
           .remedy = "Mend the float model, its data or the labels first."},
      .superseded_by = anywhere({"calib-dtype", "nan-calib", "fake-calib", "preprocess-mismatch"}),
      .check = check,
  };
}

}  // namespace tqlint
