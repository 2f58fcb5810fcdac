#pragma once

#include <vector>

#include "dataset/stand_ins.h"
#include "lint/finding.h"

namespace tqlint {

/// What a front end that holds live objects, such as a converter and its generator, hands in with a model.
struct Handover {
  std::vector<Finding> findings;  ///< What only it could see. Each names a rule of the catalogue.
  StandIns data;
  bool lacks_model = false;  ///< No float model could be made, for the reason that a finding gives.
};

}  // namespace tqlint
