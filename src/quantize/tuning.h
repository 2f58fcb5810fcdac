#pragma once

#include <map>
#include <utility>

#include "quantize/apply.h"
#include "quantize/ranges.h"

namespace tqlint {

/// Weights as floats that already lie on the steps of these scales.
struct TunedWeights {
  Bytes values;
  std::vector<float> scales;
  WeightFormat format;  ///< They, and the corrections that go with them, serve only in this format.
};

/// Choices that depart from plain quantization, by place in the float model. None changes the cost of a run.
struct Tuning {
  /// The bounds beyond which a tensor's readers tell no values apart, where its range reaches past them.
  std::map<Place, Range> saturation;

  /// For a tensor in 8 bits, the range that loses least to rounding and clipping together.
  std::map<Place, Range> clipping;

  std::map<Place, TunedWeights> weights;

  /// What to add to a layer's bias in each channel, by the layer's weights and the tensor that they multiply.
  std::map<std::pair<Place, int>, std::vector<float>> corrections;

  /// For the output of each operator that applies a normalization's epsilon, the tensor that holds that.
  std::map<Place, int> epsilons;
};

/// Plans and applies, with these choices.
Quantized quantize_tuned(Layout layout, Ranges ranges, const Tuning& tuning, int threads = 1);

}  // namespace tqlint
