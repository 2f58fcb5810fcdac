#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/entry.h"

namespace tqlint {

/// How far a tensor's values are from the float model's, summed over samples.
struct Deviation {
  double signal = 0;  ///< Of the float values' squares.
  double noise = 0;   ///< Of the errors' squares.
  double sum = 0;     ///< Of the float values.
  size_t count = 0;

  Deviation& operator+=(const Deviation& other);

  /// Signal to quantization noise, within -200..200 dB.
  double sqnr_db() const;

  /// The same once the overall mean is removed, so that a large offset does not pass for signal.
  double centred_sqnr_db() const;
};

/// One real-valued output of one operator of the quantized model.
struct LayerMeasurement {
  Place op;
  int tensor = absent;
  Deviation accumulated;       ///< Its count is 0 if the tensor has no partner or was never computed.
  Deviation local;             ///< Of its kernel alone, run on the float model's inputs.
  double largest_exp_sum = 0;  ///< For a wide 8-bit softmax: of exp(x - max) along any one row.
};

/// How often the two models choose the same class, and the right one.
struct Choices {
  size_t count = 0;
  size_t agreed = 0;
  size_t labelled = 0;
  size_t right_in_float = 0;
  size_t lost = 0;    ///< Right in float and wrong once quantized.
  size_t gained = 0;  ///< The reverse.

  Choices& operator+=(const Choices& other);
  size_t right() const { return right_in_float - lost + gained; }
};

/// A share of an output that means something of its own, such as a detector's scores.
struct PartMeasurement {
  std::string name;  ///< "the part that comes from 'scores'", "columns 4 to 9".
  Deviation deviation;
};

struct OutputMeasurement {
  std::string signature;
  Port port;  ///< Of the quantized model.
  Deviation deviation;
  Choices choices;  ///< Of a classifier's classes or an integer output's elements; none for other outputs.
  std::vector<PartMeasurement> parts;

  /// It holds what non-max suppression chose, in an order that the least noise changes. Its parts are then
  /// the boxes and scores that were chosen from.
  bool is_selection = false;
};

struct Measurements {
  size_t samples = 0;
  std::vector<LayerMeasurement> layers;  ///< In the quantized model's order.
  std::vector<OutputMeasurement> outputs;
};

}  // namespace tqlint
