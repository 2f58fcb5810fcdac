#include "job/repairing.h"

#include <algorithm>

#include "job/targeting.h"
#include "lint/engine.h"
#include "measure/measure.h"
#include "model/edit.h"
#include "model/origins.h"
#include "model/write.h"
#include "rewrite/repair.h"
#include "rewrite/split_outputs.h"
#include "rules/catalogue.h"
#include "rules/result/fix_advice.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

bool concerns(const Finding& finding, const std::set<Place>& operators) {
  const auto is_among = [&](Place op) { return operators.contains(op); };
  return is_among(finding.location.op) || std::ranges::any_of(finding.covers, is_among);
}

/// What the rules of the graph find in the repaired model, with its operators as those of the user's file.
std::vector<Finding> findings_left(const Subject& subject) {
  // It stands in for the user's file, into which rules follow origins.
  Model model = subject.prepared;
  reset_origins(model);
  const Subject repaired{.model = model,
                         .shapes = infer_shapes(model),
                         .recipe = subject.recipe,
                         .wants_quantizing = subject.wants_quantizing,
                         .prepared = model};
  LintResults results;
  run_rules(all_rules(), Stage::graph, repaired, results);
  for (Finding& finding : results.findings) {
    finding.covers = operators_of(finding);
    finding.location.op = {};
    for (Place& op : finding.covers) {
      op = subject.prepared.op(op).origin;
    }
  }
  return std::move(results.findings);
}

bool overlap(const Finding& one, const Finding& other) {
  const std::vector<Place> operators = operators_of(other);
  return one.rule == other.rule && concerns(one, {operators.begin(), operators.end()});
}

/// A finding is mended if a fix answers it, or if its rule no longer finds it in the repaired model, as when
/// pinning a shape for one rule's sake also satisfies another.
void drop_mended(std::span<const Fix> fixes, const Subject& subject, std::vector<Finding>& findings) {
  const std::vector<Finding> before = findings;
  const std::vector<Finding> left = findings_left(subject);
  std::erase_if(findings, [&](const Finding& finding) {
    const auto rule = std::ranges::find(all_rules(), finding.rule, &Rule::id);
    if (rule == all_rules().end() || rule->stage != Stage::graph ||
        !(finding.location.op.exists() || finding.location.tensor.exists())) {
      return false;
    }
    const bool is_answered = std::ranges::any_of(fixes, [&](const Fix& fix) {
      return fix.rule == finding.rule && concerns(finding, {fix.operators.begin(), fix.operators.end()});
    });
    const auto may_be_it = [&](const Finding& remnant) {
      const auto is_its_own = [&](const Finding& other) { return overlap(other, remnant); };
      return remnant.rule == finding.rule && remnant.severity >= finding.severity &&
             (is_its_own(finding) || std::ranges::none_of(before, is_its_own));
    };
    return (is_answered && finding.severity != Severity::error) || std::ranges::none_of(left, may_be_it);
  });
}

void rebind_samples(Subject& subject) {
  subject.calibration = samples_for(subject.prepared, subject.calibration);
  subject.evaluation = samples_for(subject.prepared, subject.evaluation);
}

/// The quantized model with the user's own inputs and outputs as the partners of its own.
std::optional<Quantized> paired_with(const Model& original, const Subject& subject) {
  const std::vector<Entry> theirs = entries_of(original);
  const std::vector<Entry> ours = entries_of(subject.quantized.model);
  Quantized paired{subject.quantized.model, PerTensor<int>(subject.quantized.model, absent)};
  for (size_t entry = 0; entry < ours.size(); ++entry) {
    if (ours[entry].subgraph != theirs[entry].subgraph ||
        ours[entry].outputs.size() != theirs[entry].outputs.size()) {
      return std::nullopt;
    }
    for (const auto side : {&Entry::inputs, &Entry::outputs}) {
      for (size_t i = 0; i < (ours[entry].*side).size(); ++i) {
        paired.partners[(ours[entry].*side)[i].tensor] = (theirs[entry].*side).at(i).tensor.index;
      }
    }
  }
  return paired;
}

}  // namespace

void repair_graph(const Settings& settings, Subject& subject, std::vector<Finding>& findings,
                  Report& report) {
  const RepairOptions options{
      .input_shapes = settings.input_shapes,
      .skipped_rules = {settings.policy.ignored.begin(), settings.policy.ignored.end()},
      .workers = subject.workers,
      .needs_fixed_shapes = subject.recipe.device.target != Target::litert,
      .unwanted_operators = unwanted_operators(subject.recipe),
      .device = subject.recipe.device};
  Repaired repaired = repair(subject.prepared, options, subject.calibration);
  subject.prepared = std::move(repaired.model);
  rebind_samples(subject);
  if (!repaired.fixes.empty()) {
    drop_mended(repaired.fixes, subject, findings);
  }
  std::ranges::move(repaired.fixes, std::back_inserter(report.fixes));
  for (const Refusal& refusal : repaired.refusals) {
    report.remarks.push_back(fmt::format("Not fixed ({}): {}", refusal.rule, refusal.message));
  }
}

bool split_joined_outputs(Subject& subject, Report& report) {
  const std::vector<Fix> fixes = split_outputs(
      subject.prepared, channel_statistics(subject.prepared, subject.calibration, subject.workers));
  report.fixes.insert(report.fixes.end(), fixes.begin(), fixes.end());
  return !fixes.empty();
}

void mark_fixable(const Subject& subject, std::vector<Finding>& findings) {
  std::map<std::string, std::set<Place>> by_rule;
  for (Finding& finding : findings) {
    if (finding.location.op.exists()) {
      if (!by_rule.contains(finding.rule)) {
        by_rule[finding.rule] = fixable_operators(subject.prepared, finding.rule, subject.recipe.device);
      }
      finding.fixable = finding.fixable || concerns(finding, by_rule[finding.rule]);
    }
  }
  advise_on_fix(subject, findings);
}

void measure_against_original(const Model& original, Subject& subject, Report& report) {
  const std::optional<Quantized> paired = paired_with(original, subject);
  if (!paired) {
    return;
  }
  try {
    const std::vector<Samples> samples = samples_for(original, subject.measured_on());
    std::vector<OutputMeasurement> outputs =
        measure_outputs(original, *paired, samples, rounding_of(subject.recipe.device), subject.workers);
    for (size_t i = 0; i < outputs.size(); ++i) {
      // Parts are found by inner tensors, which have partners only in the repaired model.
      outputs[i].parts = std::move(subject.measurements.outputs.at(i).parts);
    }
    subject.measurements.outputs = std::move(outputs);
  } catch (const Error&) {
    report.remarks.emplace_back(
        "The original does not run, so outputs are compared with the repaired float model.");
  }
}

Bytes float_file_of(const Subject& subject) {
  Model model = subject.prepared;
  remove_unused_tensors(model);
  return write_model(model);
}

}  // namespace tqlint
