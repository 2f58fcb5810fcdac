#include "driver/repairing.h"

#include <algorithm>

#include "driver/targeting.h"
#include "lint/context.h"
#include "lint/engine.h"
#include "measure/measure.h"
#include "model/edit.h"
#include "model/origins.h"
#include "model/write.h"
#include "options/float_models.h"
#include "rewrite/recurrent_loop.h"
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

/// What the rules of the graph find in the repaired model, pointing into the user's file.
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
    Location& location = finding.location;
    location.op = location.op.exists() ? subject.prepared.op(location.op).origin : Place{};
    location.tensor = location.tensor.exists() ? subject.prepared.tensor(location.tensor).origin : Place{};
    for (Place& op : finding.covers) {
      op = subject.prepared.op(op).origin;
    }
    std::erase_if(finding.covers, [](Place op) { return !op.exists(); });
    add_context(subject.model, finding);
  }
  return std::move(results.findings);
}

bool overlap(const Finding& one, const Finding& other) {
  const std::vector<Place> operators = operators_of(other);
  return one.rule == other.rule && concerns(one, {operators.begin(), operators.end()});
}

bool may_be_mended(const Finding& finding) {
  const auto rule = std::ranges::find(all_rules(), finding.rule, &Rule::id);
  return rule != all_rules().end() && rule->stage == Stage::graph &&
         (finding.location.op.exists() || finding.location.tensor.exists());
}

/// An error is looked for again, unless the fix is known to leave what its rule matches.
bool is_answered(const Finding& finding, std::span<const Fix> fixes) {
  return std::ranges::any_of(fixes, [&](const Fix& fix) {
    return fix.rule == finding.rule && (finding.severity != Severity::error || fix.keeps_pattern) &&
           concerns(finding, {fix.operators.begin(), fix.operators.end()});
  });
}

/// A finding is mended if a fix answers it, or if its rule no longer finds it in the repaired model, as when
/// pinning a shape for one rule's sake also satisfies another. What the rule finds elsewhere takes its place.
std::vector<Finding> unmended(const std::vector<Finding>& findings, std::span<const Fix> fixes,
                              const Subject& subject) {
  std::vector<Finding> left = findings_left(subject);
  std::vector<Finding> kept;
  for (const Finding& finding : findings) {
    if (!may_be_mended(finding)) {
      kept.push_back(finding);
      continue;
    }
    if (is_answered(finding, fixes)) {
      continue;
    }
    const auto is_as_bad = [&](const Finding& now) {
      return now.rule == finding.rule && now.severity >= finding.severity;
    };
    const auto is_the_same = [&](const Finding& now) { return is_as_bad(now) && overlap(finding, now); };
    const auto is_elsewhere = [&](const Finding& now) {
      return is_as_bad(now) &&
             std::ranges::none_of(findings, [&](const Finding& old) { return overlap(old, now); });
    };
    if (std::ranges::any_of(left, is_the_same)) {
      kept.push_back(finding);
    } else if (const auto other = std::ranges::find_if(left, is_elsewhere); other != left.end()) {
      kept.push_back(std::move(*other));
      kept.back().fingerprint = finding.fingerprint;
      left.erase(other);
    }
  }
  return kept;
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

void repair_graph(const Settings& settings, bool will_quantize, Subject& subject,
                  std::vector<Finding>& findings, Report& report) {
  const RepairOptions options{
      .input_shapes = settings.input_shapes,
      .skipped_rules = {settings.policy.ignored.begin(), settings.policy.ignored.end()},
      .workers = subject.workers,
      .needs_fixed_shapes = subject.recipe.device.target != Target::litert,
      .keeps_loops = will_quantize && runs_loops(subject.recipe.device.target),
      .unwanted_operators = unwanted_operators(subject.recipe),
      .device = subject.recipe.device};
  Repaired repaired = repair(subject.prepared, options, subject.calibration);
  subject.prepared = std::move(repaired.model);
  rebind_samples(subject);
  if (!repaired.fixes.empty()) {
    findings = unmended(findings, repaired.fixes, subject);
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
  return write_model(marked_as(Product::repaired, std::move(model)));
}

}  // namespace tqlint
