#pragma once

#include <vector>

#include "model/model.h"

namespace tqlint {

/// What non-max suppression chooses from.
struct Candidates {
  std::vector<int> boxes;
  std::vector<int> scores;

  bool empty() const { return boxes.empty() && scores.empty(); }
};

/// For an output that lies behind non-max suppression, the tensors that feed it. Empty for any other.
Candidates candidates_behind(const Model& model, Place output);

}  // namespace tqlint
