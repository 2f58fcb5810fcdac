#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lint/explain.h"
#include "report/report.h"
#include "report/terminal.h"

namespace tqlint {

/// How to look for a rule's cause: its own command, or else the one that its targets or its stage call for.
Invocation command_of(const Rule& rule);

/// For `tqlint rules`: each id and summary, grouped by what the rule needs.
std::string rules_text(std::span<const Rule* const> rules, const Terminal& terminal);

/// For `tqlint explain`: a page for an id, the causes behind pasted text with the command to run next, or
/// what to do with no match. `found` is what a model shows of the causes, if one was given.
std::string explanation_text(std::span<const Rule> all_rules, const Explanation& explanation,
                             const Report* found, const Terminal& terminal);
std::string explanation_markdown(std::span<const Rule> all_rules, const Explanation& explanation,
                                 const Report* found);
std::string explanation_json(const Explanation& explanation, const Report* found);

/// The rules in the order given, with their pages, as a JSON document.
std::string rules_json(std::span<const Rule* const> rules);

/// A rule's page with no title, for SARIF and the manual.
std::string rule_markdown(const Rule& rule);

/// docs/rules.md.
std::string rules_markdown(std::span<const Rule> rules);

}  // namespace tqlint
