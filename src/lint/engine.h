#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "lint/rule.h"

namespace tqlint {

/// What the rules have said so far, before the user's policy is applied.
struct LintResults {
  std::vector<Finding> findings;
  std::set<std::string> checked;  ///< The rules that could tell, whether or not they found anything.
  std::map<std::string, std::string_view> unchecked;  ///< Those that were reached and could not, with why.
};

/// Runs the rules of one stage, in their order.
void run_rules(std::span<const Rule> rules, Stage stage, const Subject& subject, LintResults& results);

/// Adds findings of a rule, and fills in the parts of them that the engine sets. `model` is the user's.
void add_findings(const Rule& rule, std::vector<Finding> findings, const Model& model, LintResults& results);

/// Runs the rules that explain `subject.failure`.
void run_failure_rules(std::span<const Rule> rules, const Subject& subject, LintResults& results);

}  // namespace tqlint
