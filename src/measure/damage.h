#pragma once

#include <string>
#include <vector>

#include "measure/budget.h"
#include "measure/measurements.h"

namespace tqlint {

// The default limits. --min-sqnr replaces the first, and --max-drop the others.
inline constexpr double least_sqnr_db = 15;
inline constexpr double most_drop_points = 3;
inline constexpr double least_agreement = 0.9;
inline constexpr double least_top1_agreement = 0.83;  ///< Of a classifier without labels, chance aside.
inline constexpr double least_surviving_boxes = 0.8;
inline constexpr double least_iou = 0.5;  ///< Of a mask that is given as scores.

/// How well an output is kept, as one figure by which quantizations can be ranked.
struct Quality {
  /// The SQNR that the limit applies to, of the output's worst part with its mean removed. With `is_share` it
  /// is the share of wrong answers in decibels, placed so that the least share that passes is
  /// `least_sqnr_db`.
  double db = 0;
  std::vector<double> jackknife;  ///< Of that figure: see measure/jackknife.h.
  std::string part;               ///< Empty if the whole is the worst.
  Predictions predictions;
  OutputKind kind = OutputKind::regression;
  bool is_share = false;  ///< For integers and for chosen boxes, where signal and noise mean nothing.
};

Quality quality_of(const OutputMeasurement& output, const Budget& budget);

/// The worst class that is lost. The large classes decide the IoU or the accuracy, which do not show that.
std::optional<int64_t> lost_class(const OutputMeasurement& output);

/// How far an output's own score fell, in points: the user's metric, top-1 accuracy, an embedding's cosine,
/// or else the share of `Predictions` that differ. Nothing for an output that has
/// no score. A lost class counts with its own loss.
std::optional<double> drop_points(const OutputMeasurement& output);

/// The least `Quality::db` that passes.
double limit_db(const Budget& budget);

/// The ways in which one output fails.
struct Damage {
  size_t output = 0;  ///< Among the measurements'.
  bool to_predictions = false;
  bool to_signal = false;
};

/// The outputs that miss the budget, or a default limit that it does not replace.
std::vector<Damage> find_damage(const Measurements& measurements, const Budget& budget);

}  // namespace tqlint
