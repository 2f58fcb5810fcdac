#pragma once

#include <map>
#include <vector>

#include "model/entry.h"
#include "quantize/pin.h"
#include "target/device.h"
#include "target/release.h"

namespace tqlint {

/// Which weights get one scale, where the kernel could take one for each channel.
enum class PerTensorWeights { none, dense, all };

/// An output that the application feeds back as an input at the next step, by the user's names for them.
struct StatePair {
  std::string output;
  std::string input;
};

/// What the user asks of the quantized model.
struct Recipe {
  TensorType activations = TensorType::INT8;
  std::vector<Named<TensorType>> input_types;  ///< As the activations where none is given.
  std::vector<Named<TensorType>> output_types;
  PerTensorWeights per_tensor = PerTensorWeights::none;
  Device device;
  Release runtime{2, 19};  ///< The oldest that must load the file.

  /// Fallbacks for operators that cannot take the activations' type.
  bool allow_int16 = false;
  bool allow_float = false;

  /// Operators of the float model that are to compute in another type than the activations'.
  std::map<Place, TensorType> precisions;

  std::map<Place, Pin> pins;      ///< By tensor of the float model.
  std::vector<StatePair> states;  ///< Each pair shares one scale.
};

}  // namespace tqlint
