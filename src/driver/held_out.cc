#include "driver/held_out.h"

#include <algorithm>
#include <cmath>

#include "driver/measure_on.h"
#include "measure/damage.h"
#include "optimize/blame/sensitivity.h"

namespace tqlint {
namespace {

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

}  // namespace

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

}  // namespace tqlint
