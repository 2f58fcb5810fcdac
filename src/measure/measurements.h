#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/dataset.h"
#include "measure/output_kind.h"
#include "model/entry.h"

namespace tqlint {

/// The figure for a result with no error at all. Every figure lies between its negative and it.
inline constexpr double exact_db = 200;

/// How far a layer's figures may lie from those on all the samples: see measure/early_stopping.h.
inline constexpr double layer_tolerance_db = 0.3;

/// As a share of the signal: less is the rounding of floats.
inline constexpr double least_variation = 1e-10;

/// How far a tensor's values are from the float model's, summed over samples.
struct Deviation {
  double signal = 0;  ///< Of the float values' squares.
  double noise = 0;   ///< Of the errors' squares.
  double sum = 0;     ///< Of the float values.
  size_t count = 0;

  Deviation& operator+=(const Deviation& other);

  /// The sum of the squares about the mean.
  double variation() const;
  bool varies() const { return variation() > least_variation * signal; }

  /// Signal to quantization noise, in dB.
  double sqnr_db() const;

  /// The same once the overall mean is removed, so that a large offset does not pass for signal.
  double centred_sqnr_db() const;
};

/// Of the float values of one element of an output, over samples.
struct ElementSums {
  double values = 0;
  double squares = 0;
};

/// One real-valued output of one operator of the quantized model.
struct LayerMeasurement {
  Place op;
  int tensor = absent;
  Deviation accumulated;       ///< Its count is 0 if the tensor has no partner or was never computed.
  Deviation local;             ///< Of its kernel alone, run on the float model's inputs.
  double largest_exp_sum = 0;  ///< For a wide 8-bit softmax: of exp(x - max) along any one row.
  size_t skipped_samples = 0;  ///< Those that came after its local error had converged.
};

/// How often the two models give the same answer, and the right one. For a mask, `count` and `agreed` are the
/// pixels of the union and of the intersection; for a detector, the float model's boxes and those that
/// survive.
struct Predictions {
  size_t count = 0;
  size_t agreed = 0;
  size_t labelled = 0;
  size_t right_in_float = 0;
  size_t lost = 0;    ///< Right in float and wrong once quantized.
  size_t gained = 0;  ///< The reverse.

  Predictions& operator+=(const Predictions& other);
  size_t right() const { return right_in_float - lost + gained; }
};

/// The pixels that the float model gives to one class of a mask, or the samples of one label that it gets
/// right.
struct ClassAnswers {
  size_t count = 0;
  size_t kept = 0;                        ///< By the quantized model.
  size_t samples = 0;                     ///< That have any, or that have the label.
  std::map<int64_t, size_t> gained_from;  ///< Answers that became right, by the float model's wrong class.

  ClassAnswers& operator+=(const ClassAnswers& other);
};

/// Of an embedding's vectors to the float model's.
struct Similarity {
  double cosines = 0;  ///< Their sum.
  size_t count = 0;

  std::optional<double> mean_cosine() const;
};

/// A share of an output that means something of its own, such as a detector's scores.
struct PartMeasurement {
  std::string name;  ///< "the part that comes from 'scores'", "columns 4 to 9".
  Deviation deviation;
};

/// Some steps of every recording, counted from 0.
struct StepRange {
  size_t first_step = 0;
  size_t last_step = 0;
  Deviation deviation;
};

/// Of the user's own score, over the samples.
struct MetricSums {
  double in_float = 0;
  double quantized = 0;
  size_t count = 0;
};

/// The sample that gives an output the most noise, or the first that gives it NaN.
struct NoisiestSample {
  Dataset::Position position;
  double noise = 0;
};

struct OutputMeasurement {
  std::string signature;
  std::string name;
  Port port;  ///< Of the quantized model. For one that `is_end_to_end`, the first that it is computed from.
  Place float_tensor;  ///< The partner of `port`.
  OutputKind kind = OutputKind::regression;
  Deviation deviation;
  NoisiestSample noisiest;
  Predictions predictions;    ///< None for a regression, an embedding or a state.
  double absolute_error = 0;  ///< For those three, in their own units: the sum, and the largest.
  double worst_error = 0;
  Similarity similarity;
  Predictions neighbours;  ///< Of an embedding: which other sample is the nearest to each.
  std::vector<PartMeasurement> parts;
  Deviation masked;  ///< Of the values that are low enough to be a mask's, and of the others.
  Deviation unmasked;
  size_t samples = 0;
  size_t most_elements = 0;                     ///< Of any one sample.
  std::vector<ElementSums> element_sums;        ///< Of a regression, until its parts are known.
  std::map<std::string, Predictions> by_class;  ///< By the name of the label, where classes have names.
  std::map<int64_t, ClassAnswers> classes;  ///< By number, without a mask's background. Copies count once.
  std::vector<StepRange> drift;             ///< Of a stream.
  MetricSums metric;                        ///< Of the whole entry.

  bool holds_integers = false;
  bool is_end_to_end = false;  ///< An output of the tail behind a subgraph, run on the model's own.
  bool is_judged = true;       ///< Not so for state, nor for what only feeds the tail.

  /// It holds what non-max suppression or a top-k chose, in an order that the least noise changes. Its parts
  /// are then the boxes and scores that were chosen from.
  bool is_selection = false;

  /// The same figures with each fold of the samples left out in turn: see measure/jackknife.h.
  std::vector<OutputMeasurement> jackknife;
};

struct Measurements {
  size_t samples = 0;
  std::vector<LayerMeasurement> layers;  ///< In the quantized model's order.
  std::vector<OutputMeasurement> outputs;
};

}  // namespace tqlint
