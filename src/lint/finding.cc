#include "lint/finding.h"

#include <set>

namespace tqlint {

std::string_view name_of(Severity severity) {
  if (severity == Severity::error) {
    return "error";
  }
  return severity == Severity::warning ? "warning" : "note";
}

std::vector<SameCause> anywhere(std::initializer_list<std::string_view> rules) {
  std::vector<SameCause> relations;
  for (const std::string_view rule : rules) {
    relations.push_back({rule, SameCause::Scope::model});
  }
  return relations;
}

std::string Finding::full_help() const {
  std::string text = help;
  for (const std::string& way : other_ways) {
    text += "\n" + way;
  }
  return text;
}

std::vector<Place> operators_of(const Finding& finding) {
  std::set<Place> operators(finding.covers.begin(), finding.covers.end());
  operators.insert(finding.location.op);
  std::erase_if(operators, [](Place op) { return !op.exists(); });
  return {operators.begin(), operators.end()};
}

}  // namespace tqlint
