#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"

namespace tqlint {

/// Element-wise arithmetic between an input or output in its own units and the rest of the model, where
/// outer = inner * deviation + mean, feature by feature along the last axis.
struct EndScaling {
  Side side = Side::inputs;
  Port port;
  int inner = absent;
  std::vector<int> written;  ///< The tensors that its operators write.
  std::vector<double> mean;
  std::vector<double> deviation;
  bool is_needed = false;  ///< One scale for the port would leave some feature few levels.
  bool is_new = false;     ///< Some of it was taken out of the first or the last layer.
};

/// Finds the scaling at each port that is `wanted`. Where features still differ too much in size or offset
/// behind it, standardizes them by the samples and folds the inverse into the layer next to them, which keeps
/// the model's function. Tensors keep their indices. Throws OperatorError.
std::vector<EndScaling> expose_scalings(Model& model, const Samples& samples, const Workers& workers,
                                        const std::function<bool(Side, const Port&)>& wanted);

}  // namespace tqlint
