#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lint/finding.h"

namespace tqlint {

struct Baseline;  // lint/baseline.h

/// Accepts one rule's findings on some layers.
struct Suppression {
  std::string rule;
  std::string layer;  ///< A layer's or tensor's name, with * and ?. Empty for the whole model.
  std::string reason;
  std::string file;  ///< Where it is written.
  int line = 0;
};

/// How much worse than its baseline a model may be.
struct Tolerances {
  double sqnr_db = 3;
  double accuracy_points = 1;
  double size_percent = 5;
  double arena_percent = 0;
  std::optional<double> scale_percent;  ///< With none, the scales of inputs and outputs are free to change.
};

/// Which findings the user wants to see, and which fail the run. Rules are named by their ids.
struct Policy {
  Severity fail_on = Severity::error;
  std::set<std::string> selected;  ///< Empty for all.
  std::set<std::string> ignored;
  std::map<std::string, Severity> severities;
  std::vector<Suppression> suppressions;
  std::shared_ptr<const Baseline> baseline;
  Tolerances tolerances;
};

}  // namespace tqlint
