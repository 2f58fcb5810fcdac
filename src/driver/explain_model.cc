#include "driver/explain_model.h"

#include <algorithm>

#include "base/error.h"
#include "driver/batch.h"
#include "lint/engine.h"
#include "options/job_files.h"
#include "report/rule_pages.h"

namespace tqlint {
namespace {

/// The options under which the rules see what the tool that printed the message saw.
GivenOptions options_implied_by(const Explanation& explanation) {
  GivenOptions implied;
  const MessageFacts& facts = explanation.facts;
  const Invocation command =
      explanation.causes.empty() ? Invocation() : command_of(*explanation.causes.front().rule);
  for (const std::string_view name : {"target", "activations"}) {
    if (const Flag* flag = command.flag(name)) {
      implied.push_back({find_option(name), flag->value});
    }
  }
  if (facts.target) {
    implied = overlay(implied, {{find_option("target"), std::string(traits_of(*facts.target).name)}});
  }
  if (facts.needed && facts.needed->minor > 0 && facts.target.value_or(Target::litert) == Target::litert) {
    const Release before{facts.needed->major, facts.needed->minor - 1};
    implied.push_back({find_option("runtime-version"), to_string(before)});
  }
  return implied;
}

}  // namespace

Report look_for_causes(const Explanation& explanation, const std::string& path, const GivenOptions& given,
                       const Progress& progress) {
  const Batch batch = plan_batch(Task::check, {{path}}, overlay(options_implied_by(explanation), given));
  if (const Settings& settings = batch.jobs.front().settings;
      !files_written(settings).empty() || !settings.reports.empty() || !settings.save_samples.empty()) {
    fail("explain looks at one model, and writes no file");
  }
  Report report = run_once(batch.jobs.front(), progress).report;
  std::ranges::move(report.superseded, std::back_inserter(report.findings));
  report.superseded.clear();
  const auto imported = report.stages ? report.stages->as<Imported>() : nullptr;
  LintResults results;
  for (const auto& [rule, quoted] : explanation.causes) {
    const size_t before = results.findings.size();
    std::ranges::copy_if(report.findings, std::back_inserter(results.findings),
                         [id = rule->id](const Finding& finding) { return finding.rule == id; });
    if (imported && rule->when_asked != nullptr && results.findings.size() == before) {
      add_findings(*rule, rule->when_asked(imported->model), imported->model, results);
    }
  }
  const PastedText text(without_escapes(explanation.asked));
  const auto note = imported ? place_named_by(text, imported->model) : std::nullopt;
  // A page with no command is about the application or the converter, whatever other faults the model has.
  const Rule* first = explanation.causes.empty() ? nullptr : explanation.causes.front().rule;
  const bool is_page = first != nullptr && command_of(*first).operands.empty();
  if (results.findings.empty() && !is_page) {
    std::ranges::copy_if(report.findings, std::back_inserter(results.findings), [&](const Finding& finding) {
      const bool is_at_named_operator = note && std::ranges::count(note->covers, finding.location.op) > 0;
      return finding.severity == Severity::error ||
             (finding.severity == Severity::warning && is_at_named_operator);
    });
  }
  if (note) {
    add_findings({.id = "explain"}, {*note}, imported->model, results);
  }
  report.findings = std::move(results.findings);
  return report;
}

}  // namespace tqlint
