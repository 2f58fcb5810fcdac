#pragma once

#include <map>
#include <memory>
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

/// Which findings the user wants to see, and which fail the run. Rules are named by their ids.
struct Policy {
  Severity fail_on = Severity::error;
  std::set<std::string> selected;  ///< Empty for all.
  std::set<std::string> ignored;
  std::map<std::string, Severity> severities;
  std::vector<Suppression> suppressions;
  std::shared_ptr<const Baseline> baseline;

  bool wants(const std::string& rule) const {
    return (selected.empty() || selected.contains(rule)) && !ignored.contains(rule);
  }
};

}  // namespace tqlint
