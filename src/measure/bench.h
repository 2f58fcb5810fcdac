#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "dataset/samples.h"
#include "measure/candidates.h"
#include "measure/layer_meter.h"
#include "measure/outputs.h"
#include "measure/pace.h"
#include "measure/usage.h"
#include "quantize/apply.h"
#include "runtime/session.h"

namespace tqlint {

/// One entry of a float model and of its quantized form, prepared to run side by side. All that it is given
/// must outlive it.
class Bench {
 public:
  /// What one sample gave.
  struct Result {
    PerTensor<TensorErrors> errors;
    std::vector<OutputMeasurement> outputs;   ///< In the float model's order, and then those of the tail.
    std::vector<PartMeasurement> candidates;  ///< Two for each of the model's outputs: see `is_selection`.
    std::vector<Value> expected;              ///< The answers that reach the application.
    std::vector<Value> found;
  };

  Bench(const Model& reference, const Quantized& quantized, const Samples& samples, Rounding rounding,
        int threads, const std::map<Place, Range>& saturation);

  /// The samples of a stream must run in order, on one thread.
  Result run(int thread, size_t sample, bool watches_layers);

  /// Adds a sample to the sums. They are added in order.
  void add(size_t sample, const Result& result);

  /// In the quantized model's order, and then those of the tail.
  std::vector<OutputMeasurement> outputs() const;

 private:
  struct Workspace {
    Workspace(const Program& float_program, const Program& integer_program)
        : in_float(float_program), in_integers(integer_program), trace(float_program) {}

    Session in_float;
    Session in_integers;
    Trace trace;
    std::optional<Session> tail;
    std::vector<Value> last_answers;  ///< Of the quantized model, for a stream's next step.
  };

  /// Over some of the samples.
  struct Sums {
    std::vector<OutputMeasurement> outputs;
    std::vector<PartMeasurement> candidates;
    MetricSums metric;

    Sums& operator+=(const Sums& other);
  };

  Result run_side_by_side(Workspace& space, size_t sample, const std::vector<Value>& reals) const;
  Result run_in_turn(Workspace& space, size_t sample, const std::vector<Value>& reals) const;
  std::vector<Value> found_in(std::span<const Value> outputs, std::vector<Value> expected) const;
  void prepare_tail(Rounding rounding);
  std::vector<Value> quantized_inputs(std::vector<Value> reals, const Workspace& space, bool continues) const;
  std::vector<Value> run_tail(Session& session, size_t sample, std::span<const Value> answers) const;
  PartMeasurement pooled(const std::vector<int>& tensors, const PerTensor<TensorErrors>& errors) const;
  OutputMeasurement own_output(const Sums& sums, size_t position) const;
  OutputMeasurement tail_output(const Sums& sums, size_t position) const;
  std::vector<OutputMeasurement> outputs_from(const Sums& sums) const;

  const Quantized& quantized_;
  const std::map<Place, Range>& saturation_;
  const Samples& samples_;
  std::shared_ptr<const Usage> usage_;
  const Subgraph& graph_;
  Entry entry_;                          // Of the quantized model.
  std::vector<size_t> input_positions_;  // For each of its ports, that of the partner in the float model.
  std::vector<size_t> output_positions_;
  Pace pace_;
  Program in_float_;
  Program in_integers_;
  Scorer scorer_;
  std::vector<Candidates> candidates_;  // In the quantized model, for each output of the float one.
  std::optional<Program> tail_;
  std::optional<Scorer> tail_scorer_;
  std::deque<Workspace> workspaces_;

  Sums total_;
  std::vector<Sums> folds_;
};

}  // namespace tqlint
