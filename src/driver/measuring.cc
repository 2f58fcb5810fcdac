#include "driver/measuring.h"

#include <algorithm>
#include <set>

#include "board/capture_files.h"
#include "driver/held_out.h"
#include "driver/hidden_damage.h"
#include "driver/measure_on.h"
#include "driver/samples.h"
#include "driver/targeting.h"
#include "driver/usage.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "measure/profile.h"
#include "normalization/moved.h"
#include "rewrite/repair.h"
#include "rules/support/evidence.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// The quantized model with the user's own inputs and outputs as the partners of its own.
std::optional<Quantized> paired_with(const Model& original, const Model& quantized) {
  const std::vector<Entry> theirs = entries_of(original);
  const std::vector<Entry> ours = entries_of(quantized);
  Quantized paired{quantized, PerTensor<int>(quantized, absent)};
  for (size_t entry = 0; entry < ours.size(); ++entry) {
    if (ours[entry].subgraph != theirs[entry].subgraph ||
        ours[entry].outputs.size() != theirs[entry].outputs.size()) {
      return std::nullopt;
    }
    for (const auto side : {&Entry::inputs, &Entry::outputs}) {
      for (size_t i = 0; i < (ours[entry].*side).size(); ++i) {
        paired.partners[(ours[entry].*side)[i].tensor] = (theirs[entry].*side).at(i).tensor.index;
      }
    }
  }
  return paired;
}

/// Puts the outputs' figures against the user's own model in place of those against the repaired one.
void measure_against_original(Measured& stage) {
  const Model& original = stage.edits.extraction ? stage.edits.extraction->body : stage.unpacked;
  const std::optional<Quantized> paired = paired_with(original, stage.deployed->model);
  if (!paired) {
    return;
  }
  try {
    std::vector<OutputMeasurement> outputs =
        measure_outputs(original, *paired, samples_for(original, stage.measured_on),
                        rounding_of(stage.config.device), stage.workers);
    for (size_t i = 0; i < outputs.size(); ++i) {
      // Parts are found by inner tensors, which have partners only in the repaired model.
      outputs[i].parts = std::move(stage.measurements.outputs.at(i).parts);
    }
    stage.measurements.outputs = std::move(outputs);
  } catch (const Error&) {
    stage.original_fails = true;
  }
}

void check_budget_applies(const Measured& stage) {
  const auto has_score = [](const OutputMeasurement& output) { return drop_points(output).has_value(); };
  if (stage.budget.max_drop_points && !stage.failure &&
      std::ranges::none_of(stage.measurements.outputs, has_score)) {
    fail("--max-drop has nothing to go by: the float model finds no box or mask in these samples");
  }
}

/// Only a file that is damaged or stops is worth another run of the float model.
std::shared_ptr<const Profile> profile_for(const Measured& stage) {
  if (stage.failure ? !stage.failure->is_of_quantized_model() : is_sound(stage)) {
    return nullptr;
  }
  try {
    return std::make_shared<const Profile>(profile_of(stage.prepared, stage.measured_on, stage.workers));
  } catch (const OperatorError&) {
    return nullptr;  // The float model stops too, on a later sample; the first failure is the one to report.
  }
}

/// Every step of a stream counts, since its state differs.
size_t count_distinct(std::span<const Samples> samples) {
  size_t count = 0;
  for (const Samples& part : samples) {
    std::set<size_t> seen;
    for (size_t sample = 0; sample < part.data->size() && count < fewest_to_judge; ++sample) {
      count += part.is_stream() || seen.insert(hash_of(part.data->sample(sample))).second ? 1 : 0;
    }
  }
  return count;
}

Measured concluded(Measured stage) {
  if (stage.outliers_left_out.empty()) {
    check_budget_applies(stage);  // Otherwise that was done with them.
  }
  stage.distinct_samples = stage.failure ? 0 : count_distinct(stage.samples_to_measure());
  stage.profile = profile_for(stage);
  return stage;
}

void set_outliers_aside(Measured& stage) {
  if (std::optional<Measured> others = damage_behind_outliers(stage)) {
    check_budget_applies(stage);  // The outliers may have the only boxes.
    stage = std::move(*others);
  }
}

Measured with_file(const std::shared_ptr<const Optimized>& optimized, const Settings& settings) {
  Measured stage{*optimized, optimized};
  stage.deployed = file_of(*optimized, settings.policy.ignored);
  return stage;
}

void take_measurements(Measured& stage, const Settings& settings) {
  if (stage.optimized->held_out.empty()) {
    measure_on(stage.samples_to_measure(), stage);
  } else {
    measure_held_out(stage, settings);
  }
  set_outliers_aside(stage);
  // With its normalization moved, the model works in other units than the original.
  if (!stage.failure && stage.edits.changes_graph() && stage.edits.moved_scalings.empty()) {
    measure_against_original(stage);
  }
}

/// With neither tuning nor mixed precision. Nothing unless it fits the device, and is sound both on the
/// samples that failed those and on all.
std::optional<Measured> plain_if_sound(const Calibrated& calibrated, std::span<const Samples> failed_on,
                                       const Settings& settings) {
  Measured plain = with_file(std::make_shared<const Optimized>(Optimized{calibrated}), settings);
  const std::optional<size_t> limit = plain.config.device.max_file_bytes;
  if (limit && plain.deployed->file.size() > *limit) {
    return std::nullopt;
  }
  const std::optional<Measurements> on_same = outputs_on(samples_for(plain.prepared, failed_on), plain);
  if (!on_same || !find_damage(*on_same, plain.budget).empty()) {
    return std::nullopt;
  }
  plain.is_fallback = true;
  take_measurements(plain, settings);
  return is_sound(plain) ? std::optional(std::move(plain)) : std::nullopt;
}

}  // namespace

Measured quantize_and_measure(const Calibrated& calibrated, const std::shared_ptr<const Optimized>& optimized,
                              const Settings& settings) {
  Measured stage = with_file(optimized, settings);
  if (stage.samples_to_measure().empty()) {
    return stage;
  }
  take_measurements(stage, settings);
  // Tuning and the search can suit their own samples alone.
  if (!is_sound(stage) && !optimized->is_plain) {
    stage = plain_if_sound(calibrated, stage.measured_on, settings).value_or(std::move(stage));
  }
  return concluded(std::move(stage));
}

Measured measure_compared(const Sampled& sampled, const Settings& settings) {
  Measured stage{sampled};
  settle_output_kinds(stage, nullptr);
  if (!settings.captured_inputs.empty() || !settings.captured_outputs.empty()) {
    stage.captures = std::make_shared<const Captures>(
        read_captures(settings.captured_inputs, settings.captured_outputs, stage.prepared, *stage.deployed,
                      stage.evaluation, rounding_of(stage.config.device)));
  }
  measure_on(stage.evaluation, stage);
  // Another quantizer may drop the mark, so only damage shows that the units differ.
  if (!find_damage(stage.measurements, {}).empty()) {
    check_same_units(stage.prepared, stage.deployed->model);
  }
  set_outliers_aside(stage);
  return concluded(std::move(stage));
}

}  // namespace tqlint
