#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "dataset/samples.h"
#include "measure/candidates.h"
#include "measure/embeddings.h"
#include "measure/layer_meter.h"
#include "measure/outputs.h"
#include "measure/usage.h"
#include "quantize/apply.h"
#include "runtime/session.h"

namespace tqlint {

/// Feeds one entry of a quantized model as the application would, and holds its outputs against the float
/// model's. The caller runs both. All that it is given must outlive it.
class OutputComparison {
 public:
  /// What one sample gave.
  struct Result {
    std::vector<OutputMeasurement> outputs;   ///< In the float model's order, and then those of the tail.
    std::vector<PartMeasurement> candidates;  ///< Two for each of the model's outputs: see `is_selection`.
    std::vector<Value> expected;              ///< The answers that reach the application.
    std::vector<Value> found;
  };

  /// `known` has the shapes of the float model's entry.
  OutputComparison(const Model& reference, const KnownValues& known, const Quantized& quantized,
                   const Samples& samples, Rounding rounding, int threads);

  std::vector<Shape> quantized_input_shapes() const;

  /// From the float model's inputs. The samples of a stream must be fed and scored in order, on one thread.
  std::vector<Value> quantized_inputs(int thread, size_t sample, std::vector<Value> reals) const;

  /// `expected` has an `answer_of` each output of the float model. `errors` are needed only where an output
  /// lies behind non-max suppression.
  Result score(int thread, size_t sample, std::vector<Value> expected, std::span<const Value> outputs,
               const PerTensor<TensorErrors>& errors = {});

  /// Adds a sample to the sums. They are added in order.
  void add(size_t sample, const Result& result);

  /// In the quantized model's order, and then those of the tail.
  std::vector<OutputMeasurement> outputs() const;

 private:
  struct Workspace {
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

  bool is_copy(size_t sample, const Result& result);
  void prepare_tail(const KnownValues& known, Rounding rounding);
  std::vector<Value> run_tail(Session& session, size_t sample, std::span<const Value> answers) const;
  PartMeasurement pooled(const std::vector<int>& tensors, const PerTensor<TensorErrors>& errors) const;
  OutputMeasurement own_output(const Sums& sums, size_t position) const;
  OutputMeasurement tail_output(const Sums& sums, size_t position) const;
  std::vector<OutputMeasurement> outputs_from(const Sums& sums) const;

  const Quantized& quantized_;

  const Samples& samples_;
  std::shared_ptr<const Usage> usage_;
  const Subgraph& graph_;
  Entry entry_;                          // Of the quantized model.
  std::vector<size_t> input_positions_;  // For each of its ports, that of the partner in the float model.
  std::vector<size_t> output_positions_;

  Scorer scorer_;
  std::vector<Candidates> candidates_;  // In the quantized model, for each output of the float one.
  std::optional<Program> tail_;
  std::optional<Scorer> tail_scorer_;
  std::deque<Workspace> workspaces_;

  // Samples by the hash of their float answers, until they are read again.
  std::map<size_t, std::optional<size_t>> first_with_answers_;
  std::set<size_t> inputs_read_again_;  // Their hashes.
  Sums total_;
  std::vector<Sums> folds_;
  std::map<size_t, Neighbourhood> neighbourhoods_;  // By position among `Sums::outputs`.
};

}  // namespace tqlint
