#pragma once

#include <limits>

#include "measure/budget.h"
#include "measure/evaluator.h"

namespace tqlint {

/// How a candidate's outputs fare against a budget. The default is that of one which does not run.
struct Score {
  double worst_db = -exact_db;  ///< The figure that the budget limits, of the worst output.

  /// The noise, in units of what the budget allows.
  double excess = std::numeric_limits<double>::infinity();

  bool passes = false;
  bool has_room = false;  ///< It would pass with two standard errors more noise, as other samples may have.
};

Score score_of(Evaluation outputs, const Budget& budget);

}  // namespace tqlint
