#include "driver/measuring.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "board/capture_files.h"
#include "driver/samples.h"
#include "driver/targeting.h"
#include "driver/usage.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "measure/profile.h"
#include "normalization/moved.h"
#include "optimize/blame/sensitivity.h"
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

/// Whether the outputs on all the samples show that the measurements on the held-out ones mislead.
bool misleads(const Measured& stage) {
  const std::vector<Samples>& samples = stage.samples_to_measure();
  const std::vector<OutputMeasurement>& few = stage.measurements.outputs;
  const std::vector<Damage> damages = find_damage(stage.measurements, stage.budget);
  const auto may_lack_signal = [&](const Damage& damage) {
    const Predictions& answers = few[damage.output].predictions;
    return few[damage.output].kind == OutputKind::binary && !damage.to_predictions &&
           static_cast<double>(answers.agreed) > least_agreement * static_cast<double>(answers.count);
  };
  if (!std::ranges::all_of(damages, may_lack_signal)) {
    return false;
  }
  Measurements all;
  try {
    all.outputs = measure_outputs(stage.prepared, *stage.deployed, samples, rounding_of(stage.config.device),
                                  stage.workers, observations_of(samples, stage));
  } catch (const OperatorError&) {
    return true;
  }
  if (!find_damage(all, stage.budget).empty()) {
    return damages.empty();
  }
  if (damages.empty()) {
    return !std::ranges::equal(
        all.outputs, few, [](const OutputMeasurement& on_all, const OutputMeasurement& on_few) {
          return on_all.deviation.sqnr_db() >= on_few.deviation.sqnr_db() - significant_db;
        });
  }
  return std::ranges::all_of(damages, [&](const Damage& damage) {
    return only_lacks_signal(few[damage.output], all.outputs[damage.output], stage.budget);
  });
}

/// A few held-out samples can be unlike the rest. The figures of all the samples then stand.
void measure_held_out(const std::vector<Samples>& held_out, Measured& stage) {
  measure_on(held_out, stage);
  stage.is_held_out = stage.failure || !misleads(stage);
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
  check_budget_applies(stage);
  stage.distinct_samples = stage.failure ? 0 : count_distinct(stage.samples_to_measure());
  stage.profile = profile_for(stage);
  return stage;
}

}  // namespace

Measured quantize_and_measure(const std::shared_ptr<const Optimized>& optimized, const Settings& settings) {
  Measured stage{*optimized, optimized};
  stage.deployed = file_of(*optimized, settings.policy.ignored);
  if (stage.samples_to_measure().empty()) {
    return stage;
  }
  if (optimized->held_out.empty()) {
    measure_on(stage.samples_to_measure(), stage);
  } else {
    measure_held_out(optimized->held_out, stage);
  }
  // With its normalization moved, the model works in other units than the original.
  if (!stage.failure && stage.edits.changes_graph() && stage.edits.moved_scalings.empty()) {
    measure_against_original(stage);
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
  return concluded(std::move(stage));
}

}  // namespace tqlint
