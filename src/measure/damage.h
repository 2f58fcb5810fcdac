#pragma once

#include <string>
#include <vector>

#include "measure/budget.h"
#include "measure/measurements.h"

namespace tqlint {

// The limits that hold when the user gives no budget.
inline constexpr double least_sqnr_db = 15;
inline constexpr double most_drop_points = 3;
inline constexpr double least_agreement = 0.9;

/// How well an output is kept, as one figure by which quantizations can be ranked.
struct Standing {
  /// The SQNR that the limit applies to, of the output's worst part. For an integer output it is the share
  /// of wrong answers in decibels, placed so that `least_agreement` is `least_sqnr_db`.
  double db = 0;
  std::string part;  ///< Empty if the whole is the worst.
  Choices choices;
  bool is_integer = false;
};

Standing standing_of(const Model& quantized, const OutputMeasurement& output, const Budget& budget);

/// The least `Standing::db` that passes.
double limit_db(const Budget& budget);

/// The ways in which one output fails.
struct Damage {
  size_t output = 0;  ///< Among the measurements'.
  bool to_choices = false;
  bool to_signal = false;
};

/// The outputs that miss the budget or, with none, the limits above.
std::vector<Damage> find_damage(const Model& quantized, const Measurements& measurements,
                                const Budget& budget);

}  // namespace tqlint
