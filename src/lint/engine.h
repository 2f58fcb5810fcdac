#pragma once

#include <span>

#include "lint/rule.h"

namespace tqlint {

/// Runs the rules of one stage, in their order, and adds what they find to the subject.
void run_rules(std::span<const Rule> rules, Stage stage, Subject& subject);

/// Adds findings of a rule to the subject, and fills in the parts of them that the engine sets.
void add_findings(const Rule& rule, std::vector<Finding> findings, Subject& subject);

/// Runs the rules that explain `subject.failure`.
void run_failure_rules(std::span<const Rule> rules, Subject& subject);

/// Whether an error so far accounts for this operator of the user's model.
bool is_explained(const Subject& subject, Place op);

}  // namespace tqlint
