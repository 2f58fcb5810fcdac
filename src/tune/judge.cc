#include "tune/judge.h"

#include <algorithm>
#include <cmath>

#include "measure/damage.h"
#include "measure/jackknife.h"
#include "measure/measure.h"
#include "measure/remembering.h"
#include "measure/usage.h"
#include "quantize/assign.h"
#include "rewrite/graph_view.h"
#include "rewrite/repair.h"
#include "runtime/failure.h"
#include "target/device_rounding.h"
#include "tune/cost.h"

namespace tqlint {
namespace {

/// What one trial may cost for each sample that it was allowed, in multiply-adds.
constexpr double arithmetic_per_sample = 4e8;
constexpr size_t fewest_samples = 8;

/// A lone number beside a larger output swings by several dB by chance, and so counts for less.
constexpr double weight_of_scalar = 0.25;

/// The model with the logits of each softmax that is an output as a further output. A few samples on the edge
/// between two classes decide a softmax's figure, so chance moves it by more than most steps of tuning do.
Model with_logits(Model model) {
  for (const Entry& entry : entries_of(model)) {
    Subgraph& graph = model.subgraphs[entry.subgraph];
    const GraphView view(graph);
    for (const Port& port : entry.outputs) {
      const int unshaped = view.input(view.producer(port.tensor.index, {OpCode::RESHAPE, OpCode::SQUEEZE}));
      const int logits =
          view.input(view.producer(unshaped == absent ? port.tensor.index : unshaped, {OpCode::SOFTMAX}));
      if (view.producer(logits) != absent && !view.is_output(logits)) {
        graph.outputs.push_back(logits);
      }
    }
  }
  return model;
}

}  // namespace

double Judge::steady_db(Candidate candidate) const {
  candidate.model = with_logits(std::move(candidate.model));
  return score(candidate).mean_db;
}

Judge::Judge(const Model& model, std::span<const Samples> samples, size_t most_samples, Budget budget,
             Workers workers)
    : budget_(budget), workers_(std::move(workers)) {
  const double share = std::min(1.0, arithmetic_per_sample / std::max(Costs(model).total().arithmetic, 1.0));
  const size_t count =
      std::max(static_cast<size_t>(share * static_cast<double>(most_samples)), fewest_samples);
  for (const Samples& part : samples) {
    samples_.push_back(fewer(budget.max_drop_points ? part : without_metric(part), count));
    samples_.back().data = std::make_shared<const Remembering>(samples_.back().data);
  }
}

Score Judge::score(const Candidate& candidate) const {
  const Quantized quantized =
      quantize_tuned(assign(candidate.model, candidate.recipe), candidate.ranges, candidate.tuning);
  Measurements measured;
  try {
    measured.outputs = measure_outputs(candidate.model, quantized, samples_for(candidate.model, samples_),
                                       rounding_of(candidate.recipe.device), workers_);
  } catch (const OperatorError&) {
    return {};
  }

  Score score{
      .mean_db = 0, .worst_db = exact_db, .excess = 0, .passes = find_damage(measured, budget_).empty()};
  double weights = 0;
  for (const OutputMeasurement& output : measured.outputs) {
    if (!output.is_judged) {
      continue;
    }
    const double db = standing_of(output, budget_).db;
    const double weight =
        element_count(quantized.model.tensor(output.port.tensor).shape) > 1 ? 1 : weight_of_scalar;
    // Both the whole and its worst part count, so that neither is traded away for the other.
    const double whole_db = output.is_selection ? db : output.deviation.sqnr_db();
    score.mean_db += weight * (standing_of(output, {}).db + whole_db) / 2;
    score.worst_db = std::min(score.worst_db, db);
    score.excess += std::pow(10, (limit_db(budget_) - db) / 10);
    weights += weight;
  }
  score.mean_db /= std::max(weights, weight_of_scalar);
  for (OutputMeasurement& output : measured.outputs) {
    std::vector<double> worst_db;
    for (const OutputMeasurement& replicate : output.jackknife) {
      worst_db.push_back(standing_of(replicate, budget_).db);
    }
    const double more_noise = std::pow(10, 2 * standard_error(worst_db) / 10);
    output.deviation.noise *= more_noise;
    for (PartMeasurement& part : output.parts) {
      part.deviation.noise *= more_noise;
    }
  }
  score.has_room = find_damage(measured, budget_).empty();
  return score;
}

}  // namespace tqlint
