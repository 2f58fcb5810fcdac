#pragma once

#include <optional>

namespace tqlint {

/// How much worse than its baseline a model may be.
struct Tolerances {
  double sqnr_db = 3;
  double accuracy_points = 1;
  double size_percent = 5;
  double arena_percent = 0;
  std::optional<double> scale_percent;  ///< With none, the scales of inputs and outputs are free to change.
};

}  // namespace tqlint
