#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "lint/finding.h"
#include "lint/tolerances.h"
#include "measure/budget.h"
#include "measure/measurements.h"
#include "normalization/moved_scaling.h"
#include "quantize/apply.h"
#include "quantize/config.h"
#include "quantize/layout.h"
#include "quantize/ranges.h"
#include "runtime/shapes.h"

namespace tqlint {

struct SourceGraph;  // graphdef/graph.h
struct Fit;          // target/fit.h
struct Profile;      // measure/profile.h
struct Captures;     // board/capture.h
struct Diagnosis;    // search/diagnosis.h
struct Figures;      // lint/figures.h

/// The points of the pipeline at which rules run. Each sees all that the earlier ones did. The last,
/// which judges the run against its baseline and limits, runs however far the job got.
enum class Stage { source, graph, target, data, range, quantized, result, gate };

/// An operator that stopped calibration or measurement, as it would stop the real runtime.
struct RunFailure {
  Place op;  ///< In the user's file.
  std::string type;
  std::string cause;
  bool in_quantized = false;
  std::optional<Dataset::Position> sample;
};

/// All that the job has worked out so far, for rules to read. A part is there from the stage named on it,
/// unless the job could not make it; then the rules of that stage do not run. It holds neither findings
/// nor the user's policy, so that no rule can go by them.
struct Subject {
  Workers workers;  ///< For a rule that has to read the data or run the model.

  // Stage::source, which is the only one for a frozen graph or a SavedModel
  std::shared_ptr<const SourceGraph> source;

  // Stage::graph
  Model model;  ///< The user's file. Findings index it.
  size_t model_bytes = 0;
  InferredShapes shapes;
  Config recipe;
  Budget budget;
  bool wants_quantizing = false;

  // Stage::target
  Model prepared;  ///< The float model that is quantized. Origins lead from it back to `model`.
  Layout layout;   ///< Empty for a model that is already quantized, and when comparing.
  std::shared_ptr<const Fit> fit;  ///< How the quantized graph suits the recipe's device.

  bool is_cut = false;  ///< Then `prepared` has other inputs or outputs than `model`.
  std::vector<MovedScaling> moved_scalings;

  // Stage::data
  std::vector<Samples> calibration;
  std::vector<Samples> evaluation;           ///< Empty unless the user gave data for it.
  std::shared_ptr<const Captures> captures;  ///< What a device was given or gave. Null if there is none.

  // Stage::range
  Ranges ranges;  ///< Of `prepared`.

  // Where tuning or a search ran: the samples that it saw, and those that it did not, to measure on.
  std::vector<Samples> tuning;
  std::vector<Samples> held_out;

  // Stage::quantized, whose suspects are settled before the next
  Quantized quantized;  ///< Its partners are in `prepared`.
  size_t quantized_bytes = 0;
  Measurements measurements;  ///< Empty if there were no samples, or an operator stopped the run.
  std::shared_ptr<const Profile> profile;  ///< Of `prepared`. Null unless the result is damaged or stopped.

  // Stage::result
  std::shared_ptr<const Diagnosis> diagnosis;  ///< Null unless the result is damaged.

  std::optional<RunFailure> failure;  ///< With one, only the rules that read failures run.

  // Stage::gate
  std::shared_ptr<const Figures> baseline;  ///< Null unless a baseline holds this model.
  Tolerances tolerances;

  /// The samples that the quantized model is measured on.
  std::span<const Samples> measured_on() const {
    if (!held_out.empty()) {
      return held_out;
    }
    return evaluation.empty() ? calibration : evaluation;
  }
};

}  // namespace tqlint
