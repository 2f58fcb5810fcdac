#include <algorithm>
#include <set>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "measure/output_formats.h"
#include "rules/support/evidence.h"

namespace tqlint::calib_count_rule {
namespace {

constexpr size_t usual_count = 100;
constexpr size_t plenty = 500;
constexpr double unconverged_growth = 0.25;

constexpr size_t samples_to_reach_a_class = 5;
constexpr size_t most_classes_named = 8;

/// How much wider a tensor's range is over all the samples than over half of them.
struct Growth {
  Place tensor;
  double share = 0;
};

/// Least first. A range that saved or pinned values have changed does not depend on the samples alone.
std::vector<Growth> growths_of(const Calibrated& stage, int subgraph) {
  std::vector<Growth> growths;
  for (const Place tensor : scale_setting_tensors(stage)) {
    const TensorObservation& seen = stage.ranges.observations->tensors[tensor];
    const double width = width_of(seen.whole());
    if (tensor.subgraph == subgraph && width == width_of(stage.ranges.tensors[tensor])) {
      growths.push_back({tensor, 2 * width / (width_of(seen.halves[0]) + width_of(seen.halves[1])) - 1});
    }
  }
  std::ranges::stable_sort(growths, {}, &Growth::share);
  return growths;
}

std::string more_samples(const Dataset& data) {
  const size_t available = std::ranges::max_element(data.feeds(), {}, &Feed::count)->count;
  if (available > data.size()) {
    return fmt::format("The data holds {}: raise --samples, or leave it out.", counted(available, "sample"));
  }
  return fmt::format("Use {} samples or more, from all classes and conditions.",
                     std::max(usual_count, 4 * data.size()));
}

std::optional<Finding> unconverged_ranges(const Calibrated& stage, const CalibratedEntry& entry) {
  const Dataset& data = *entry.samples.data;
  const std::vector<Growth> growths = growths_of(stage, entry.samples.entry.subgraph);
  if (growths.empty() || data.size() >= plenty) {
    return std::nullopt;
  }
  Finding finding{.severity = Severity::warning, .location = {.file = data.feeds().front().file}};
  finding.causes["unconverged ranges"] = 1;
  const double growth = growths[(growths.size() - 1) * 3 / 4].share;
  if (data.size() < fewest_to_judge) {
    finding.message =
        fmt::format("{} too few to calibrate on", counted(data.size(), "sample is", "samples are"));
    finding.help = "Values beyond those that calibration saw are clipped. " + more_samples(data);
    return finding;
  }
  if (growth < unconverged_growth) {
    return std::nullopt;
  }
  finding.severity = data.size() < usual_count ? Severity::warning : Severity::note;
  finding.message = fmt::format("the ranges have not converged after {}", counted(data.size(), "sample"));
  finding.detail = fmt::format(
      ". A quarter of them are at least {} wider than with half the samples, and that of "
      "{} is {} wider",
      share_text(growth), tensor_text(stage, growths.back().tensor), share_text(growths.back().share));
  finding.help =
      "More samples would change the scales, and until then new data is clipped. " + more_samples(data);
  return finding;
}

/// The classes that the float model never chose, where there were samples enough for it to choose them all.
std::optional<Finding> unreached_classes(const Calibrated& stage, const CalibratedEntry& entry,
                                         size_t output) {
  const Dataset& data = *entry.samples.data;
  const OutputObservation& observed = entry.observed.outputs[output];
  const bool is_classifier =
      data.labelled_output() == output ||
      gives_probabilities(stage.prepared, prepared_output(stage, entry.samples, output));
  if (!is_classifier || data.size() < samples_to_reach_a_class * observed.classes) {
    return std::nullopt;
  }
  const std::set<int> reached(observed.predictions.begin(), observed.predictions.end());
  std::set<int> labelled;
  for (size_t sample = 0; data.labelled_output() == output && sample < data.size(); ++sample) {
    labelled.insert(data.label(sample).value_or(absent));
  }
  const Classes* classes = data.classes();
  const bool has_names = classes != nullptr && classes->names.size() == observed.classes;
  std::vector<std::string> missing;
  bool are_all_labelled = true;
  for (int choice = 0; std::cmp_less(choice, observed.classes); ++choice) {
    if (!reached.contains(choice)) {
      missing.push_back(has_names ? in_quotes(classes->names[choice]) : std::to_string(choice));
      are_all_labelled = are_all_labelled && labelled.contains(choice);
    }
  }
  if (missing.empty()) {
    return std::nullopt;
  }
  const Port& port = entry.samples.entry.outputs[output];
  return Finding{
      .severity = missing.size() >= reached.size() ? Severity::warning : Severity::note,
      .message =
          fmt::format("the {} reach only {} of the {} classes of output {}", counted(data.size(), "sample"),
                      reached.size(), observed.classes, in_quotes(port.name)),
      .detail = fmt::format(": the float model never chooses {} {}", missing.size() > 1 ? "classes" : "class",
                            listed_briefly(missing, most_classes_named)),
      .help = are_all_labelled
                  ? "Some samples have such a label, so check the float model and the preprocessing."
                  : "Add samples of each class, and shuffle a sorted dataset. The ranges and the figures do "
                    "not cover the missing classes.",
      .location = {.tensor = stage.prepared.tensor(port.tensor).origin, .file = data.feeds().front().file},
      .causes = {{"unreached class", missing.size()}},
  };
}

/// The gravest thing that there is to say.
std::optional<Finding> check_entry(const Calibrated& stage, const CalibratedEntry& entry) {
  std::optional<Finding> gravest = unconverged_ranges(stage, entry);
  for (size_t output = 0; output < entry.observed.outputs.size(); ++output) {
    std::optional<Finding> finding = unreached_classes(stage, entry, output);
    if (finding && (!gravest || finding->severity > gravest->severity)) {
      gravest = std::move(finding);
    }
  }
  return gravest;
}

}  // namespace

Rule rule() {
  return {
      .id = "calib-count",
      .summary = "There are too few calibration samples, or they miss classes",
      .page =
          {.detects =
               "Calibration data that is too small or too narrow:\n"
               "\n"
               "- There are fewer than 10 samples.\n"
               "- The ranges have not converged: a quarter of them are 25% wider with all the samples than "
               "with half. This is only a note with 100 samples or more, and is not reported with 500.\n"
               "- The float model never predicts some classes, although there are five samples for each. "
               "This is a warning if they are half of the classes or more, and otherwise a note.\n"
               "\n"
               "Fewer than 10 samples can cost 10 dB, as docs/performance.md shows. The "
               "other limits are chosen defaults: ranges that still grow so fast are likely to clip new "
               "data.",
           .hurts = "A range holds only what calibration saw. Larger values are clipped on the device, and "
                    "figures measured on the calibration data do not show it.",
           .example = "`dataset.take(1)`, or the first 100 images of a set that is sorted by class.",
           .remedy = "Use 100 to 500 shuffled samples from all classes and conditions, and pass others to "
                     "`--eval`."},
      .superseded_by = anywhere(
          {"calib-dtype", "nan-calib", "fake-calib", "preprocess-mismatch", "range-clipping", "dead-output"}),
      .checks = {entry_check(check_entry)},
  };
}

}  // namespace tqlint::calib_count_rule
