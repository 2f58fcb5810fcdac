#pragma once

#include <optional>

namespace tqlint {

/// What the user will accept of the quantized model. Each replaces the default limit on its own figure
/// (measure/damage.h), and no other.
struct Budget {
  std::optional<double> min_sqnr_db;
  std::optional<double> max_drop_points;

  bool is_set() const { return min_sqnr_db || max_drop_points; }
};

}  // namespace tqlint
