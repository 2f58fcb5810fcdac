#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lint/rule.h"
#include "report/terminal.h"

namespace tqlint {

/// For `tqlint rules`: each id and summary, grouped by what the rule needs.
std::string rules_text(std::span<const Rule* const> rules, const Terminal& terminal);

/// For `tqlint explain`, given what `explain` found: a page if `asked` is an id, and else the rules behind
/// the pasted text, with the command to run next.
std::string explanation_text(std::span<const Rule* const> rules, std::string_view asked,
                             const Terminal& terminal);

/// For when `explain` found nothing among `all_rules`. It suggests an id if `asked` is close to one.
std::string no_explanation_text(std::span<const Rule> all_rules, std::string_view asked,
                                const Terminal& terminal);

/// The rules in the order given, with their pages, as a JSON document.
std::string rules_json(std::span<const Rule* const> rules);

/// A rule's page with no title, for SARIF and the manual.
std::string rule_markdown(const Rule& rule);

/// docs/rules.md.
std::string rules_markdown(std::span<const Rule> rules);

}  // namespace tqlint
