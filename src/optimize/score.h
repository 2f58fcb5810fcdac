#pragma once

#include <limits>

#include "measure/budget.h"
#include "measure/evaluator.h"

namespace tqlint {

/// How much a candidate has of the safety margin over the budget, which allows for unseen samples.
enum class SafetyMargin { fails, none, half, full };

/// How a candidate's outputs fare against a budget. The default is that of one which does not run.
struct Score {
  double worst_db = -exact_db;  ///< The figure that the budget limits, of the worst output.

  /// The noise, in units of what the budget allows.
  double excess = std::numeric_limits<double>::infinity();

  /// By how much the worst output passes the limit, and by how much it should.
  double over_limit_db = -exact_db;
  double safety_margin_db = 0;
  bool passes = false;

  double surplus_db() const { return over_limit_db - safety_margin_db; }
  SafetyMargin margin() const;
};

/// Over the square root of the number of samples. Pretrained models that were calibrated, tuned and searched
/// on 16 samples lost up to 3 dB on others.
inline constexpr double overfitting_db = 12;

inline constexpr size_t most_deciding_samples = 1000;

/// For scores against the budget. It calls the user's metric only if the budget limits that.
Evaluator evaluator_for(const Candidate& start, std::vector<Samples> samples, const Budget& budget,
                        const Workers& workers, EvaluatorLimits limits);

/// As if each output had `gain_db` less noise. `samples` is how many the candidate was chosen by: the fewer,
/// the more it suits them alone, and the wider its safety margin.
Score score_of(Evaluation outputs, const Budget& budget, size_t samples, double gain_db = 0);

}  // namespace tqlint
