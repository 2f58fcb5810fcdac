#pragma once

#include <vector>

#include "model/model.h"

namespace tqlint {

/// One convolution layer that the converter spelled as several operators: a Conv1D as a 2-D convolution
/// between two reshapes, or a dilated one between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, or both.
struct LoweredConvolution {
  Place convolution;
  std::vector<int> operators;  ///< All that it became, in order, in the convolution's subgraph.
  bool is_1d = false;
  bool is_dilated = false;
  std::vector<int> dilation;  ///< For each spatial axis. Empty unless it is dilated by a constant.
};

std::vector<LoweredConvolution> find_lowered_convolutions(const Model& model);

}  // namespace tqlint
