#include "rules/data/trial.h"

#include <algorithm>
#include <cmath>

#include "dataset/views.h"
#include "quantize/calibrate.h"
#include "rules/support/evidence.h"

namespace tqlint {
namespace {

constexpr double least_standard_errors = 3;
constexpr double least_skill = 0.3;

}  // namespace

size_t FloatTrial::score() const {
  return std::ranges::count(right, true);
}

double FloatTrial::accuracy() const {
  return right.empty() ? 0 : static_cast<double>(score()) / static_cast<double>(right.size());
}

double FloatTrial::skill() const {
  const double chance = 1 / static_cast<double>(classes);
  return (accuracy() - chance) / (1 - chance);
}

double FloatTrial::lead_over(const FloatTrial& other) const {
  double differing = 0;
  for (size_t i = 0; i < right.size(); ++i) {
    differing += right[i] == other.right[i] ? 0 : 1;
  }
  return (static_cast<double>(score()) - static_cast<double>(other.score())) /
         std::sqrt(std::max(differing, 1.0));
}

bool FloatTrial::beats(const FloatTrial& other) const {
  return skill() >= least_skill && lead_over(other) > least_standard_errors;
}

Recalibrated recalibrate(const Calibrated& stage, const Samples& samples, size_t input,
                         const Normalization& normalization, size_t count) {
  const Samples view{samples.entry, renormalized(*samples.data, input, normalization, count)};
  return {view, calibrate(stage.prepared, {&view, 1}, {.threads = stage.workers.threads})};
}

FloatTrial trial_of(const CalibratedEntry& entry, const std::function<int(int)>& label_of) {
  FloatTrial trial;
  if (const OutputObservation* output = labelled_predictions(*entry.samples.data, entry.observed)) {
    trial.classes = output->classes;
    for (size_t sample = 0; sample < output->predictions.size(); ++sample) {
      trial.right.push_back(entry.samples.data->label(sample) == label_of(output->predictions[sample]));
    }
  }
  return trial;
}

}  // namespace tqlint
