#include <algorithm>
#include <array>

#include "base/text.h"
#include "board/spread.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "measure/damage.h"
#include "measure/reals.h"
#include "runtime/failure.h"
#include "target/targets.h"

namespace tqlint::target_drift_rule {
namespace {

// Each sample runs twice more, so only one in so many does.
constexpr size_t one_sample_in = 50;
constexpr size_t most_samples = 8;

/// Anybody who compares two runtimes allows for so many steps.
constexpr double usual_steps = 2;

struct Drift {
  Port output;
  Spread spread;
  size_t samples = 0;
};

std::vector<Drift> drifts_of(const Diagnosed& stage, const Samples& samples) {
  const Model& model = stage.deployed->model;
  const size_t count = std::min((samples.data->size() + one_sample_in / 2) / one_sample_in, most_samples);
  if (count == 0) {
    return {};
  }
  const TestVectors vectors = first_samples(stage.prepared, *stage.deployed, samples, count);
  const std::array roundings{rounding_of(stage.config.device), single_rounding};
  std::array<ValuesBySample, roundings.size()> outputs;
  for_each_in_order(stage.workers, "rounding another way", roundings.size(), [&](int /*thread*/, size_t i) {
    outputs.at(i) = Simulator(model, vectors, roundings.at(i)).outputs_for(vectors.stored);
    return Merge([] {});
  });

  const std::vector<Spread> spreads = spreads_between(model, vectors.entry, outputs.front(), outputs.back());
  std::vector<Drift> drifts;
  for (size_t i = 0; i < spreads.size(); ++i) {
    const Port& port = vectors.entry.outputs[i];
    // An index or a box that non-max suppression chose is the same or quite another: it has no steps.
    const bool is_selection = std::ranges::any_of(stage.measurements.outputs, [&](const auto& output) {
      return output.port.tensor == port.tensor && output.is_selection;
    });
    if (is_real_valued(model.tensor(port.tensor)) && !is_selection) {
      drifts.push_back({port, spreads[i], count});
    }
  }
  return drifts;
}

std::vector<Finding> check(const Diagnosed& stage) {
  // In a damaged model, drift is only one more sign of the damage.
  if (!find_damage(stage.measurements, stage.budget).empty()) {
    return {};
  }
  Drift worst;
  for (const Samples& samples : stage.measured_on) {
    try {
      for (const Drift& drift : drifts_of(stage, samples)) {
        worst = drift.spread.largest > worst.spread.largest ? drift : worst;
      }
    } catch (const OperatorError&) {
      return {};  // Some kernels take a narrower range of scales when they round once.
    }
  }
  if (worst.spread.largest <= usual_steps) {
    return {};
  }
  const Tensor& tensor = stage.deployed->model.tensor(worst.output.tensor);
  return {
      {.severity = Severity::note,
       .message = fmt::format("a device's integer outputs may differ from a PC's by about {}, which is only "
                              "rounding",
                              worst.spread.largest),
       .detail =
           fmt::format(". With the rounding of optimized kernels, {} of the {} of output {} changed, on {}",
                       worst.spread.differing, counted(worst.spread.count, "value"),
                       in_quotes(worst.output.name), counted(worst.samples, "sample")),
       .help = "Compare a device's outputs with a tolerance, which --save-self-test computes. Both "
               "roundings are valid; this report's figures are from LiteRT's reference kernels.",
       .location = {.tensor = tensor.origin}}};
}

}  // namespace

Rule rule() {
  return {
      .id = "target-drift",
      .summary = "The device's results differ from the desktop's",
      .page =
          {.detects =
               "Runtimes round a requantized sum in different ways. For the target `litert`, tqlint runs "
               "up to 8 samples again with the rounding of optimized kernels. It is a note if an output "
               "moves by more than 2 steps. That is a typical difference, not an upper bound. The 2 steps "
               "are a chosen default: a test that compares two runtimes usually allows for so many.",
           .hurts = "Results differ by a step at some operators, and the differences add up with depth. "
                    "A large difference has another cause: see `device-mismatch`.",
           .example = "An int8 score of 41 on a phone and 46 in Python.",
           .remedy = "Compare with a tolerance, such as the one that `--save-self-test` writes, and "
                     "validate on the device."},
      .checks = {Check{check}},
      .targets = targets_with(&TargetTraits::has_xnnpack),
  };
}

}  // namespace tqlint::target_drift_rule
