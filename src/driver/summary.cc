#include "driver/summary.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.h"
#include "graphdef/graph.h"
#include "graphdef/read.h"
#include "lint/context.h"
#include "measure/profile.h"
#include "optimize/blame/diagnosis.h"
#include "rules/gate/regression.h"

namespace tqlint {
namespace {

void add_data(std::span<const Samples> all, bool is_evaluation, Report& report) {
  for (const Samples& samples : all) {
    const Dataset& data = *samples.data;

    for (const Feed& feed : data.feeds()) {
      if (data.usable() && !feed.file.empty()) {
        report.data.push_back({is_evaluation, feed.port.name, feed.file, data.size(), feed.steps});
      }
    }
    for (std::string& remark : data.remarks()) {
      if (std::ranges::count(report.remarks, remark) == 0) {
        report.remarks.push_back(std::move(remark));
      }
    }
  }
}

/// One clause for each reason.
std::vector<std::string> clauses_for(std::span<const Unanswered> unanswered) {
  std::vector<std::string> clauses;
  std::set<std::string> told;
  for (const Unanswered& first : unanswered) {
    if (!told.insert(first.why).second) {
      continue;
    }
    std::vector<std::string> questions;
    for (const Unanswered& question : unanswered) {
      if (question.why == first.why) {
        questions.push_back(question.what);
      }
    }
    clauses.push_back(fmt::format("{}: {}", listed(questions), first.why));
  }
  return clauses;
}

std::string how_to_stop_asking(std::span<const Unanswered> unanswered, const Policy& policy) {
  std::set<std::string> rules;
  for (const Unanswered& question : unanswered) {
    if (!question.rule.empty() && !policy.selected.contains(question.rule)) {
      rules.insert(question.rule);
    }
  }
  return rules.empty() ? "" : fmt::format(". To do without, pass --ignore {}", fmt::join(rules, ","));
}

/// tflite_convert describes an input by real = (stored - mean) / deviation.
void add_converter_flags(Report& report) {
  std::string names;
  std::string means;
  std::string deviations;
  for (const PortRow& input : report.inputs) {
    if (input.encoding.type == TensorType::UINT8 && input.encoding.affine &&
        input.encoding.affine->scale > 0) {
      const std::string_view comma = means.empty() ? "" : ",";
      names += fmt::format("{}{}", comma, input.tensor);
      means += fmt::format("{}{}", comma, input.encoding.affine->zero_point);
      deviations += fmt::format("{}{:.6g}", comma, 1.0 / input.encoding.affine->scale);
    }
  }
  if (!means.empty()) {
    report.remarks.push_back(
        fmt::format("For tflite_convert, the same uint8 input is --input_arrays={} --mean_values={} "
                    "--std_dev_values={}",
                    names, means, deviations));
  }
}

size_t operator_count(const SourceGraph& graph) {
  const auto computes = [&](int index) {
    const SourceNode& node = graph.nodes[index];
    return !node.inputs.empty() && node.op != loop_variable_op;
  };
  return distinct_nodes(graph, computes).size();
}

void add_judged(const Measured& stage, Report& report) {
  const std::vector<Damage> damages = find_damage(stage.measurements, stage.budget);
  size_t own = 0;
  size_t of_tail = 0;
  for (size_t i = 0; i < stage.measurements.outputs.size(); ++i) {
    const OutputMeasurement& output = stage.measurements.outputs[i];
    const PortRow& port = output.is_end_to_end ? report.end_to_end.at(of_tail++) : report.outputs.at(own++);
    if (output.is_judged && (output.deviation.count > 0 || output.is_selection)) {
      const Quality quality = quality_of(output, stage.budget);
      const auto damage = std::ranges::find(damages, i, &Damage::output);
      report.judged.push_back({port, quality.db,
                               quality.is_share ? std::nullopt : std::optional(limit_db(stage.budget)),
                               damage == damages.end() ? Damage{i} : *damage});
    }
  }
  std::ranges::stable_sort(report.judged, {},
                           [](const JudgedOutput& output) { return std::tuple(!output.fails(), output.db); });
}

void add_measured(const Measured& stage, Report& report) {
  add_judged(stage, report);
  for (const LayerRow& layer : report.layers) {
    if (const Place origin = stage.deployed->model.op(layer.op).origin; origin.exists()) {
      report.origins[layer.op] = origin;
    }
  }
  if (stage.measurements.samples > 0) {
    report.evaluation_samples = stage.measurements.samples;
    report.measured_on = stage.evaluation.empty() ? MeasuredOn::calibration : MeasuredOn::evaluation;
    if (stage.is_held_out) {
      report.measured_on = MeasuredOn::held_out;
    }
  }
  if (stage.profile && sample_count(stage.profile->samples) < stage.measurements.samples) {
    report.tracing_samples = sample_count(stage.profile->samples);
  }
  if (stage.optimized && !stage.optimized->tuned_on.empty()) {
    report.tuning_samples = sample_count(stage.optimized->tuned_on);
  }
}

/// A SavedModel is a folder, but an annotation or an alert needs a file.
void point_into_folder(Report& report) {
  for (Finding& finding : report.findings) {
    std::string& file = finding.location.file;
    if (!file.empty() && (file == report.model || graph_file_of(file) == report.model)) {
      file = graph_file_of(file);
    }
  }
}

}  // namespace

void compare_with(const Baseline& baseline, const Finished& stage, const LintResults& results,
                  Report& report) {
  if (baseline.model.empty()) {
    report.remarks.push_back(
        fmt::format("{} does not hold this model, so every finding is new.", baseline.file));
    return;
  }
  report.baseline = {baseline.file, resolved_findings(results.findings, baseline, results.checked),
                     stage.changes};
  const std::vector<Change>& changes = report.baseline->changes;
  const auto is_excused = [&](const Change& change) {
    return falls_beyond(stage.tolerances, change) && may_be_chance(change);
  };
  const auto fall = std::ranges::find_if(changes, is_excused);
  if (fall != changes.end() &&
      std::ranges::count(results.findings, "accuracy-regression", &Finding::rule) == 0) {
    report.remarks.push_back(fmt::format(
        "The {} of output {} went {}. That is beyond the tolerance, but chance can explain it on "
        "{}; more would tell.",
        traits_of(fall->aspect).title, in_quotes(fall->name), from_to(*fall),
        counted(is_share(fall->aspect) ? stage.scored_samples : stage.measured_samples, "sample")));
  }
  if (!baseline.evaluation_samples && report.evaluation_samples) {
    report.remarks.emplace_back(
        "The baseline was not measured, so accuracy was not compared. If an error stopped its run, write it "
        "again with --force.");
  } else if (report.evaluation_samples && baseline.evaluation_samples != report.evaluation_samples) {
    report.remarks.push_back(
        fmt::format("The baseline was measured on other samples: {} of them, against {} now.{}",
                    *baseline.evaluation_samples, *report.evaluation_samples,
                    stage.scored_samples == stage.measured_samples
                        ? ""
                        : " Scores such as top-1 were compared on all, those that tuning saw included."));
  }
}

void add_verdict(std::span<const Finding> findings, std::span<const Unanswered> unanswered,
                 const Policy& policy, Report& report) {
  Verdict verdict = resolve(findings, unanswered, policy);
  report.findings = std::move(verdict.findings);
  point_into_folder(report);
  report.superseded = std::move(verdict.superseded);
  report.suppressed = std::move(verdict.suppressed);
  report.ignored_count = verdict.ignored_count;
  for (const Unanswered& question : verdict.unanswered) {
    report.unanswered.push_back(fmt::format("{}: {}", question.what, question.why));
  }

  if (!verdict.fails && !verdict.passes()) {
    report.status = Status::error;
    report.error = fmt::format("{}: {}", report.model, fmt::join(clauses_for(verdict.unanswered), "; ")) +
                   how_to_stop_asking(verdict.unanswered, policy);
    return;
  }
  report.status = verdict.fails ? Status::failed : Status::passed;
  // What went unanswered is said even where it does not decide the run.
  for (std::string& clause : clauses_for(unanswered)) {
    clause.front() = static_cast<char>(std::toupper(clause.front()));
    report.remarks.push_back(clause + ".");
  }
}

Report report_of(const Job& job, const Stages& stages, const Figures& figures,
                 std::vector<std::string> remarks) {
  Report report{figures};
  report.model = job.model.path;
  report.compared = job.compared.path;
  report.configuration = job.settings.configuration;
  report.remarks = std::move(remarks);
  report.stages = std::make_shared<const Stages>(stages);
  if (const auto& graph = stages.as<SourceGraph>()) {
    report.operator_count = operator_count(*graph);
  }
  if (const auto& imported = stages.as<Imported>()) {
    report.operator_count = operator_places(imported->model).size();
  }
  if (const auto& prepared = stages.as<Prepared>()) {
    report.fixes = prepared->edits.fixes;
  }
  if (const auto& sampled = stages.as<Sampled>()) {
    if (!sampled->calibration.empty()) {
      report.calibration_samples = sample_count(sampled->calibration);
    }
    add_data(sampled->calibration, false, report);
    add_data(sampled->evaluation, true, report);
  }
  if (const auto& measured = stages.as<Measured>()) {
    add_measured(*measured, report);
  }
  if (const auto& diagnosed = stages.as<Diagnosed>(); diagnosed && diagnosed->diagnosis) {
    const Diagnosis& diagnosis = *diagnosed->diagnosis;
    report.damage_cause = diagnosis.loss || diagnosis.causes.empty() ? "" : diagnosis.causes.front();
  }
  add_converter_flags(report);
  return report;
}

}  // namespace tqlint
