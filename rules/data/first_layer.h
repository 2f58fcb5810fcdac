#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/value.h"

namespace tqlint {

class Program;  // runtime/program.h

/// What stands between an input and the first weights.
struct InputPath {
  Place layer;  ///< A convolution, dense layer or LSTM that the input reaches with no more than a rescaling.
  Place rescale;      ///< The first multiplication or division by a constant on the way.
  double factor = 1;  ///< What that multiplies by, on average.
};

InputPath input_path_of(const Model& model, Place input);

/// A layer's channels before the activation function. Each single figure is a root mean square over the
/// channels.
struct LayerResponse {
  double spread = 0;  ///< The standard deviation.
  double offset = 0;  ///< The mean.
  double bias = 0;
};

/// Runs a model as far as its first layer.
class FirstLayer {
 public:
  /// `layer` comes from `input_path_of`. Throws OperatorError.
  FirstLayer(Model model, Place layer, std::span<const Shape> input_shapes);

  /// Nothing if the samples give too few values to tell. Throws OperatorError.
  std::optional<LayerResponse> response_to(std::span<const std::vector<Value>> samples) const;

  std::vector<double> channel_means_for(std::span<const Value> inputs) const;

 private:
  std::shared_ptr<const Program> program_;
  double bias_ = 0;
};

}  // namespace tqlint
