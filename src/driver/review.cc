#include "driver/review.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "lint/context.h"
#include "measure/damage.h"
#include "normalization/moved_mark.h"

namespace tqlint {
namespace {

/// Files from an earlier release have no mark, so it takes damage as well to show that the units differ.
void check_units(const Settings& settings, Subject& subject, Report& report) {
  if (find_damage(subject.measurements, {}).empty()) {
    return;
  }
  if (const auto reason = unlike_normalization(subject.prepared, subject.quantized.model)) {
    subject.measurements = {};
    throw Error(*reason);
  }
  if (is_normalization_moved(subject.model) && settings.preprocessing.mean.empty()) {
    report.remarks.emplace_back(
        "The float model was written with --move-normalization. If the data is not standardized yet, that is "
        "the cause: pass the input's constants as --mean and --std.");
  }
}

/// Names the layers of a compared model that could not be measured.
std::optional<std::string> unpaired_layers(const Subject& subject) {
  constexpr size_t most_named = 5;
  std::vector<std::string> names;
  size_t count = 0;
  for (const LayerMeasurement& layer : subject.measurements.layers) {
    const Place tensor{layer.op.subgraph, layer.tensor};
    // One with an origin is an inner step of a layer that tqlint wrote as several operators.
    if (subject.quantized.partners[tensor] == absent &&
        !subject.quantized.model.op(layer.op).origin.exists()) {
      ++count;
      std::string name = quoted_layer(subject.quantized.model, layer.op);
      if (names.size() <= most_named && std::ranges::count(names, name) == 0) {
        names.push_back(std::move(name));
      }
    }
  }
  if (names.size() > most_named) {
    names.back() = "others";
  }
  if (count == 0) {
    return std::nullopt;
  }
  const bool is_doubtful =
      2 * count > subject.measurements.layers.size() && !find_damage(subject.measurements, {}).empty();
  return fmt::format(
      "{} no partner in the float model, and so no figures: {}.{}",
      counted(count, "layer has", "layers have"), listed(names),
      is_doubtful ? " Partners must have like weights: are both files from the same training?" : "");
}

}  // namespace

void review_measurements(const Settings& settings, Subject& subject, Report& report) {
  check_units(settings, subject, report);
  const std::vector<OutputMeasurement>& outputs = subject.measurements.outputs;
  const auto has_score = [](const OutputMeasurement& output) { return drop_points(output).has_value(); };
  if (subject.budget.max_drop_points && std::ranges::none_of(outputs, has_score)) {
    fail("--max-drop has nothing to go by: the float model finds no box or mask in these samples");
  }
  const auto lacks_boxes = [](const OutputMeasurement& output) {
    return output.kind == OutputKind::detection && output.choices.count == 0;
  };
  if (std::ranges::any_of(outputs, lacks_boxes)) {
    report.remarks.emplace_back(
        "The float model finds no box in these samples, so the detector is judged by signal to noise alone. "
        "Give it images that show what it detects.");
  }
  if (std::optional<std::string> unpaired = unpaired_layers(subject)) {
    report.remarks.push_back(std::move(*unpaired));
  }
}

}  // namespace tqlint
