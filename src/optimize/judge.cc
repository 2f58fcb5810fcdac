#include "optimize/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "measure/damage.h"
#include "measure/jackknife.h"
#include "measure/measure.h"
#include "measure/remembering.h"
#include "measure/usage.h"
#include "optimize/cost.h"
#include "quantize/assign.h"
#include "rewrite/graph_view.h"
#include "rewrite/repair.h"
#include "runtime/failure.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

/// What one trial may cost for each sample that it was allowed, in multiply-adds.
constexpr double arithmetic_per_sample = 4e8;
constexpr size_t fewest_samples = 8;

/// The figure of an output with few values swings by several dB by chance, and so counts for less than one of
/// this many.
constexpr size_t full_weight = 32;

/// Makes the logits of each softmax that is an output a further output, and returns the former outputs. A few
/// samples on the edge between two classes decide a softmax's figure, so chance moves it by more than most
/// steps of tuning do.
std::set<Place> add_logits(Model& model) {
  std::set<Place> probabilities;
  for (const Entry& entry : entries_of(model)) {
    Subgraph& graph = model.subgraphs[entry.subgraph];
    const GraphView view(graph);
    for (const Port& port : entry.outputs) {
      const int unshaped = view.input(view.producer(port.tensor.index, {OpCode::RESHAPE, OpCode::SQUEEZE}));
      const int logits =
          view.input(view.producer(unshaped == absent ? port.tensor.index : unshaped, {OpCode::SOFTMAX}));
      if (view.producer(logits) != absent && !view.is_output(logits)) {
        graph.outputs.push_back(logits);
        probabilities.insert(port.tensor);
      }
    }
  }
  return probabilities;
}

/// Both the whole and its worst part count, so that neither is traded away for the other.
double db_of(const OutputMeasurement& output) {
  const double worst_db = quality_of(output, {}).db;
  return output.is_selection ? worst_db : std::midpoint(worst_db, output.deviation.sqnr_db());
}

Quantized quantized_of(const Candidate& candidate) {
  return quantize_tuned(assign(candidate.model, candidate.config), candidate.ranges, candidate.tuning);
}

}  // namespace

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

std::optional<std::vector<OutputMeasurement>> Judge::run(const Model& model, const Quantized& quantized,
                                                         const Device& device) const {
  try {
    return measure_outputs(model, quantized, samples_for(model, samples_), rounding_of(device), workers_);
  } catch (const OperatorError&) {
    return std::nullopt;
  }
}

Estimate Judge::steady_db(Candidate candidate) const {
  const std::set<Place> probabilities = add_logits(candidate.model);
  const Quantized quantized = quantized_of(candidate);
  auto outputs = run(candidate.model, quantized, candidate.config.device);
  if (!outputs) {
    return {};
  }
  std::erase_if(*outputs, [](const OutputMeasurement& output) { return !output.is_judged; });
  std::vector<double> weights;
  size_t folds = 0;
  size_t errors = 0;
  for (const OutputMeasurement& output : *outputs) {
    const Place tensor = output.port.tensor;
    const bool is_softmax = probabilities.contains({tensor.subgraph, quantized.partners[tensor]});
    const size_t values = is_softmax ? 1 : element_count(quantized.model.tensor(tensor).shape);
    weights.push_back(static_cast<double>(std::clamp<size_t>(values, 1, full_weight)));
    errors += is_softmax ? 0 : std::max(output.deviation.count, output.choices.count);
    folds = std::max(folds, output.jackknife.size());
  }

  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Estimate mean{.db = 0,
                .jackknife = std::vector<double>(folds),
                .values = static_cast<double>(std::max<size_t>(errors, 1))};
  for (size_t i = 0; i < weights.size(); ++i) {
    const OutputMeasurement& output = (*outputs)[i];
    mean.db += weights[i] / total * db_of(output);
    for (size_t fold = 0; fold < folds; ++fold) {
      mean.jackknife[fold] +=
          weights[i] / total * db_of(fold < output.jackknife.size() ? output.jackknife[fold] : output);
    }
  }
  return mean;
}

Score Judge::score(const Candidate& candidate) const {
  auto outputs = run(candidate.model, quantized_of(candidate), candidate.config.device);
  if (!outputs) {
    return {};
  }
  Measurements measured{.outputs = std::move(*outputs)};
  Score score{.worst_db = exact_db, .excess = 0, .passes = find_damage(measured, budget_).empty()};
  for (const OutputMeasurement& output : measured.outputs) {
    if (output.is_judged) {
      const double db = quality_of(output, budget_).db;
      score.worst_db = std::min(score.worst_db, db);
      score.excess += std::pow(10, (limit_db(budget_) - db) / 10);
    }
  }
  for (OutputMeasurement& output : measured.outputs) {
    std::vector<double> worst_db;
    for (const OutputMeasurement& replicate : output.jackknife) {
      worst_db.push_back(quality_of(replicate, budget_).db);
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
