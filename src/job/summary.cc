#include "job/summary.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "lint/baseline.h"
#include "lint/verdict.h"

namespace tqlint {
namespace {

size_t add_data(std::span<const Samples> all, bool is_evaluation, Report& report) {
  size_t total = 0;
  for (const Samples& samples : all) {
    const Dataset& data = *samples.data;
    total += data.size();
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
  return total;
}

void add_findings(const Subject& subject, Report& report) {
  for (Judgement& judged : judge(subject)) {
    judged.finding.help += std::exchange(judged.finding.other_ways, {});
    if (judged.is_ignored) {
      ++report.ignored_count;
    } else if (judged.suppression != nullptr) {
      report.suppressed.push_back({std::move(judged.finding), judged.suppression->reason});
    } else {
      report.findings.push_back(std::move(judged.finding));
    }
  }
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

void add_baseline(const Subject& subject, const Figures& figures, Report& report) {
  const Baseline& baseline = *subject.policy.baseline;
  if (baseline.model.empty()) {
    report.remarks.push_back(
        fmt::format("{} does not hold this model, so every finding is new.", baseline.file));
    return;
  }
  report.baseline = {baseline.file, resolved_findings(subject), changes_between(baseline.figures, figures)};
  if (baseline.evaluation_samples && !report.evaluation_samples) {
    report.remarks.emplace_back(
        "The baseline was measured and this run was not, so accuracy was not compared.");
  } else if (!baseline.evaluation_samples && report.evaluation_samples) {
    report.remarks.emplace_back("The baseline was not measured, so accuracy was not compared.");
  } else if (baseline.evaluation_samples != report.evaluation_samples) {
    report.remarks.push_back(
        fmt::format("The baseline was measured on other samples: {} of them, against {} now.",
                    *baseline.evaluation_samples, *report.evaluation_samples));
  }
}

}  // namespace

void summarize(const Subject& subject, Report& report) {
  add_findings(subject, report);
  if (!subject.model.subgraphs.empty()) {
    report.operator_count = operator_places(subject.model).size();
  }
  if (!subject.calibration.empty()) {
    report.calibration_samples = add_data(subject.calibration, false, report);
  }
  add_data(subject.evaluation, true, report);
  if (subject.measurements.samples > 0) {
    report.evaluation_samples = subject.measurements.samples;
    report.measured_on_calibration = subject.evaluation.empty();
  }
  Figures figures = figures_of(subject);
  if (subject.policy.baseline && subject.stages_run.contains(Stage::gate)) {
    add_baseline(subject, figures, report);
  }
  report.layers = std::move(figures.layers);
  report.inputs = std::move(figures.inputs);
  report.outputs = std::move(figures.outputs);
  report.end_to_end = std::move(figures.end_to_end);
  report.target = std::move(figures.target);
  report.quantized_bytes = figures.quantized_bytes;
  add_converter_flags(report);
}

}  // namespace tqlint
