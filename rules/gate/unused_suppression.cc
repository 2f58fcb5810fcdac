#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "lint/verdict.h"
#include "rules/catalogue.h"

namespace tqlint {
namespace {

/// A run without data, or without a baseline, cannot tell whether the rules that need one would fire.
bool has_run(const std::string& id, const Subject& subject) {
  const Rule& rule = *std::ranges::find(all_rules(), id, &Rule::id);
  if (rule.stage == Stage::gate) {
    return subject.policy.baseline && subject.stages_run.contains(Stage::result);
  }
  return subject.stages_run.contains(rule.stage);
}

std::string help_for(const Suppression& suppression, const Subject& subject) {
  std::vector<std::string> layers;
  for (const Finding& finding : subject.findings) {
    if (finding.rule == suppression.rule && !finding.layer.empty()) {
      layers.push_back(finding.layer);
      layers.push_back(finding.layer.substr(finding.layer.rfind('/') + 1));
    }
  }
  const std::optional<std::string> near = nearest(suppression.layer, layers);
  return (near ? fmt::format("Did you mean {}? If not, remove it", in_quotes(*near)) : "Remove it") +
         ", or move it to the [[model]] section of the model that needs it.";
}

std::vector<Finding> check(const Subject& subject) {
  std::vector<Finding> findings;
  for (const Suppression& suppression : subject.policy.suppressions) {
    const auto is_suppressed = [&](const Finding& finding) { return suppresses(suppression, finding); };
    if (has_run(suppression.rule, subject) && std::ranges::none_of(subject.findings, is_suppressed)) {
      const std::string layer = suppression.layer.empty() ? "" : " on " + in_quotes(suppression.layer);
      findings.push_back({.severity = Severity::warning,
                          .message = fmt::format("the suppression of {}{} at line {} matches no finding",
                                                 suppression.rule, layer, suppression.line),
                          .help = help_for(suppression, subject),
                          .location = {.file = suppression.file}});
    }
  }
  return findings;
}

}  // namespace

Rule unused_suppression_rule() {
  return {
      .id = "unused-suppression",
      .summary = "A suppression matches no finding",
      .stage = Stage::gate,
      .page =
          {.detects =
               "A `[[suppress]]` entry of `tqlint.toml` whose rule ran on this model and found nothing at "
               "that layer. A rule that needs data is not judged by a run without any.",
           .hurts =
               "Either the layer's name is wrong, or the cause is gone and the entry would hide its return.",
           .example = "`layer = \"conv1d_2\"`, after the layer was renamed.",
           .remedy =
               "Correct the name, remove the entry, or move it to the section of the model that needs it."},
      .check = check,
  };
}

}  // namespace tqlint
