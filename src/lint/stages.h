#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "extract/extract.h"
#include "lint/changes.h"
#include "lint/figures.h"
#include "measure/budget.h"
#include "measure/measurements.h"
#include "measure/resources.h"
#include "normalization/moved.h"
#include "optimize/search_outcome.h"
#include "quantize/apply.h"
#include "quantize/config.h"
#include "quantize/layout.h"
#include "quantize/ranges_file.h"
#include "quantize/tuning.h"
#include "rewrite/avoid_traps.h"
#include "rewrite/fix.h"
#include "runtime/failure.h"
#include "runtime/shapes.h"
#include "target/fit.h"

// The stages of a run. A function of driver/ makes each from the one before, and it never changes afterwards.
// A stage extends its predecessor, so code that needs an early one can be given a later one. None holds
// findings or the user's policy, so that no rule can go by them.
namespace tqlint {

struct SourceGraph;  // graphdef/graph.h
struct Profile;      // measure/profile.h
struct Captures;     // board/capture.h
struct Diagnosis;    // optimize/blame/diagnosis.h

/// What the user asks of the quantized model.
struct Request {
  Config config;
  Budget budget;
  Workers workers;  ///< For whatever has to read the data or run the model.
};

/// The user's .tflite file.
struct Imported : Request {
  Bytes file;
  Model model;     ///< Findings index it, and the origins of every other model lead back to it.
  Model unpacked;  ///< With plain float constants in place of float16, sparse or computed weights.
  InferredShapes shapes;
  bool wants_quantizing = false;
};

/// How the float model that is quantized differs from the user's.
struct Edits {
  std::shared_ptr<const Extraction> extraction;  ///< Null unless it is a subgraph of that.
  std::vector<Fix> fixes;
  std::vector<Refusal> refusals;
  std::vector<MovedScaling> moved_scalings;
  size_t fused_activations = 0;

  bool changes_graph() const { return std::ranges::count(fixes, Fix::Kind::graph, &Fix::kind) > 0; }
};

/// The quantized graph that the target is to run. Its partners are in the prepared model.
struct DeployedModel : Quantized {
  enum class Kind {
    draft,    ///< tqlint's, with its types and conversions but no numbers.
    written,  ///< tqlint's, read back from its bytes.
    linted,   ///< The user's file, which was quantized already.
    compared  ///< Another quantizer's file for the user's float model.
  };

  Kind kind = Kind::draft;
  Bytes file;                    ///< A draft has none.
  std::optional<Layout> layout;  ///< A file that was quantized elsewhere has none.
  std::optional<Fit> fit;        ///< LiteRT has none, since it takes any graph.
  std::vector<AvoidedTrap> avoided_traps;
  bool pins_batch = false;  ///< For the sake of those traps.
};

/// The float model to quantize, and the graph that it becomes. `config` now names its layers and tensors.
struct Prepared : Imported {
  Model prepared;
  Edits edits;
  std::vector<Place> pixel_inputs;  ///< Those whose scale is from the metadata.
  std::optional<ThreadLimit> thread_limit;
  std::shared_ptr<const DeployedModel> deployed;  ///< Never null.
};

/// An operator that stopped the model on the user's data.
struct RunFailure {
  OperatorError error;
  std::optional<Dataset::Position> sample;

  /// Otherwise it would stop the real runtime too.
  bool is_tool_limit() const { return error.kind == OperatorError::Kind::unsupported; }
  bool is_of_quantized_model() const { return error.is_quantized && !is_tool_limit(); }
};

/// With the user's data, as the prepared model is fed it. Each set has the samples of every entry.
struct Sampled : Prepared {
  std::vector<Samples> calibration;   ///< Empty with saved or trained ranges alone, and when comparing.
  std::vector<Samples> evaluation;    ///< Empty unless the user gave data for it.
  std::optional<RunFailure> failure;  ///< With one, the run goes no further.

  bool fits() const { return are_usable(calibration) && are_usable(evaluation); }
  const std::vector<Samples>& samples_to_measure() const {
    return evaluation.empty() ? calibration : evaluation;
  }
};

struct Calibrated : Sampled {
  Ranges ranges;  ///< Of `prepared`.
  std::vector<SavedRanges> merged_files;

  const Layout& layout() const { return deployed->layout.value(); }
};

/// With the float model, the ranges and the configuration as tuning and mixed precision leave them.
struct Optimized : Calibrated {
  Tuning tuning;
  Overrides widened;
  SearchOutcome search;
  std::vector<Samples> tuned_on;
  std::vector<Samples> held_out;  ///< Empty unless some were set aside for measuring.
  bool is_plain = true;           ///< Tuning and the search changed nothing, if they ran.
  bool lacks_samples = false;     ///< So that what was asked for was not done.
};

/// A quantized file, and how it differs from the float model. `deployed` is no draft here.
struct Measured : Sampled {
  std::shared_ptr<const Optimized> optimized;  ///< Null for a file that was quantized elsewhere.
  std::shared_ptr<const Captures> captures;    ///< Null unless the user gave what a device held.
  std::vector<Samples> measured_on;
  size_t distinct_samples = 0;  ///< Of `samples_to_measure`, but only up to as many as judging needs.
  bool is_held_out = false;
  std::optional<Measurements> on_all;  ///< Of the outputs alone, where a verdict or a baseline needs them.
  size_t misleading_samples = 0;       ///< The held-out ones, if the figures are from all in their place.
  std::vector<std::string> outliers_left_out;  ///< Their numbers. They hide the damage to the others.
  bool is_fallback = false;     ///< Tuning or mixed precision failed the model, and were dropped.
  bool original_fails = false;  ///< Then the outputs are compared with those of the repaired model.
  Measurements measurements;    ///< Empty with no samples, and with a failure.
  std::shared_ptr<const Profile> profile;  ///< Of `prepared`. Null unless the file is damaged or stops.
};

/// With the blame for any damage, from trials of the suspects that the earlier rules named.
struct Diagnosed : Measured {
  std::shared_ptr<const Diagnosis> diagnosis;  ///< Null for a healthy model.
};

/// What a run came to, however far it got, beside its baseline.
struct Finished : Request {
  std::shared_ptr<const Prepared> prepared;  ///< Null if it had no .tflite model.
  size_t measured_samples = 0;
  size_t scored_samples = 0;  ///< On which scores, such as top-1, were compared with the baseline's.
  Figures figures;
  std::shared_ptr<const Figures> baseline;  ///< Null unless a baseline holds this model.
  std::vector<Change> changes;              ///< From that.
  Tolerances tolerances;
};

}  // namespace tqlint
