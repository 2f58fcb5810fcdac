#include "driver/measuring.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "board/capture_files.h"
#include "driver/samples.h"
#include "driver/targeting.h"
#include "driver/usage.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "measure/profile.h"
#include "normalization/moved.h"
#include "optimize/blame/sensitivity.h"
#include "quantize/calibrate.h"
#include "quantize/outliers.h"
#include "rewrite/repair.h"
#include "rules/support/evidence.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// Null unless they are the calibration samples.
const Observations* observations_of(const std::vector<Samples>& samples, const Measured& stage) {
  return stage.optimized && &samples == &stage.calibration ? stage.optimized->ranges.observations.get()
                                                           : nullptr;
}

/// Sets the measurements on these samples, or else the failure.
void measure_on(const std::vector<Samples>& samples, Measured& stage) {
  stage.measured_on = samples;
  stage.measurements = {};
  const bool is_tuned = stage.optimized && !stage.optimized->tuned_on.empty();
  try {
    stage.measurements =
        measure(stage.prepared, *stage.deployed, samples, rounding_of(stage.config.device), stage.workers,
                stage.optimized ? stage.optimized->tuning.saturation : std::map<Place, Range>(),
                is_tuned ? nullptr : observations_of(samples, stage));
  } catch (const OperatorError& error) {
    stage.failure = failure_of(error, samples);
  }
}

bool is_sound(const Measured& stage) {
  return !stage.failure && find_damage(stage.measurements, stage.budget).empty();
}

/// A binary classifier has next to no signal on held-out samples that lack the rare positives, and tuning can
/// flatter only the noise of the others. For other outputs, the same figures may mean that a few loud samples
/// have ruined the rest.
bool only_lacks_signal(const OutputMeasurement& few, const OutputMeasurement& all, const Budget& budget) {
  const double share = static_cast<double>(few.deviation.count) / static_cast<double>(all.deviation.count);
  const double more_noise_db = 10 * std::log10(few.deviation.noise / (share * all.deviation.noise));
  const double less_signal_db =
      10 * std::log10(share * all.deviation.variation() / few.deviation.variation());
  return less_signal_db > significant_db && more_noise_db < significant_db &&
         quality_of(all, budget).db - more_noise_db >= limit_db(budget);
}

/// Without the layers, which is quicker. Nothing if an operator stops the model.
std::optional<Measurements> outputs_on(const std::vector<Samples>& samples, const Measured& stage) {
  try {
    return Measurements{
        .samples = sample_count(samples),
        .outputs = measure_outputs(stage.prepared, *stage.deployed, samples, rounding_of(stage.config.device),
                                   stage.workers, observations_of(samples, stage))};
  } catch (const OperatorError&) {
    return std::nullopt;
  }
}

/// Whether all the samples could overrule the held-out ones.
bool needs_all_samples(const Measured& stage) {
  const std::vector<OutputMeasurement>& few = stage.measurements.outputs;
  const std::vector<Damage> damages = find_damage(stage.measurements, stage.budget);
  const auto may_lack_signal = [&](const Damage& damage) {
    const Predictions& answers = few[damage.output].predictions;
    return few[damage.output].kind == OutputKind::binary && !damage.to_predictions &&
           static_cast<double>(answers.agreed) > least_agreement * static_cast<double>(answers.count);
  };
  // The same bytes are not to fail only because tuning was tried.
  return stage.optimized->is_plain || std::ranges::all_of(damages, may_lack_signal);
}

/// Whether the outputs on all the samples show that the measurements on the held-out ones mislead.
bool misleads(const Measured& stage) {
  const std::vector<OutputMeasurement>& few = stage.measurements.outputs;
  const std::vector<Damage> damages = find_damage(stage.measurements, stage.budget);
  const std::optional<Measurements>& all = stage.on_all;
  if (!all) {
    return true;
  }
  if (!find_damage(*all, stage.budget).empty()) {
    return damages.empty();
  }
  if (damages.empty()) {
    return !std::ranges::equal(
        all->outputs, few, [](const OutputMeasurement& on_all, const OutputMeasurement& on_few) {
          return on_all.deviation.sqnr_db() >= on_few.deviation.sqnr_db() - significant_db;
        });
  }
  return stage.optimized->is_plain || std::ranges::all_of(damages, [&](const Damage& damage) {
           return only_lacks_signal(few[damage.output], all->outputs[damage.output], stage.budget);
         });
}

/// A few held-out samples can be unlike the rest. The figures of all the samples then stand.
void measure_held_out(Measured& stage, const Settings& settings) {
  measure_on(stage.optimized->held_out, stage);
  stage.is_held_out = true;
  const bool may_mislead = !stage.failure && needs_all_samples(stage);
  if (may_mislead || (!stage.failure && settings.policy.baseline)) {
    stage.on_all = outputs_on(stage.samples_to_measure(), stage);
    stage.is_held_out = !may_mislead || !misleads(stage);
  }
  if (!stage.is_held_out) {
    const size_t misleading = stage.measurements.samples;
    measure_on(stage.samples_to_measure(), stage);
    stage.misleading_samples = stage.failure ? 0 : misleading;
  }
}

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
    check_budget_applies(stage);  // Otherwise that was done with them, since they may have the only boxes.
  }
  stage.distinct_samples = stage.failure ? 0 : count_distinct(stage.samples_to_measure());
  stage.profile = profile_for(stage);
  return stage;
}

/// The default limits count too, so that a lenient budget changes no figure.
bool hides_damage(const Measured& with_outliers, const Measured& others) {
  const auto is_hidden = [&](const Damage& damage) {
    const OutputMeasurement& output = others.measurements.outputs[damage.output];
    return is_judged_by_signal(output.kind) &&
           quality_of(output, {}).db < quality_of(with_outliers.measurements.outputs[damage.output], {}).db;
  };
  const bool keeps_failure = is_sound(with_outliers) || !is_sound(others);
  return keeps_failure && (std::ranges::any_of(find_damage(others.measurements, {}), is_hidden) ||
                           std::ranges::any_of(find_damage(others.measurements, others.budget), is_hidden));
}

/// Whether some calibration samples are far louder than others, however many.
bool has_uneven_ranges(const Optimized& stage) {
  return !find_outliers(*stage.ranges.observations, {.most_samples = 1}).empty();
}

/// Of the samples to measure on. Null where they can hide nothing.
std::shared_ptr<const Observations> observations_for_outliers(const Measured& stage) {
  if (stage.evaluation.empty()) {
    return stage.optimized->ranges.observations;
  }
  // They hide nothing unless the ranges hold them, and it takes a pass to find them.
  if (!stage.calibration.empty() && stage.optimized->merged_files.empty() &&
      !has_uneven_ranges(*stage.optimized)) {
    return nullptr;
  }
  try {
    return calibrate(stage.prepared, stage.evaluation, stage.workers).observations;
  } catch (const OperatorError&) {
    return nullptr;  // On a sample that was not measured, since it was tuned on.
  }
}

/// Outliers set the ranges and hold nearly all the signal, so the figures can be good though the other
/// samples are ruined. Those of the others then stand. For other kinds of output they may be the only
/// positives.
void set_outliers_aside(Measured& stage) {
  if (std::ranges::none_of(stage.measurements.outputs, is_judged_by_signal, &OutputMeasurement::kind)) {
    return;
  }
  const std::shared_ptr<const Observations> seen = observations_for_outliers(stage);
  std::vector<Samples> ordinary = stage.samples_to_measure();
  std::vector<std::string> numbers;
  for (int entry = 0; seen && entry < std::ssize(ordinary); ++entry) {
    const std::set<size_t> outliers = outlier_samples(*seen, entry, ordinary[entry].is_stream());
    for (const size_t sample : outliers) {
      const size_t number = ordinary[entry].data->position(sample).number;
      numbers.push_back(ordinary.size() > 1
                            ? fmt::format("{}:{}", printable(ordinary[entry].entry.key), number)
                            : std::to_string(number));
    }
    if (outliers.size() == ordinary[entry].data->size()) {
      return;
    }
    ordinary[entry] = without(ordinary[entry], outliers);
  }
  if (numbers.empty()) {
    return;
  }
  Measured others = stage;
  measure_on(ordinary, others);
  if (hides_damage(stage, others)) {
    check_budget_applies(stage);
    stage = std::move(others);
    stage.is_held_out = false;
    stage.misleading_samples = 0;
    stage.outliers_left_out = std::move(numbers);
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
