#include "report/summary.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"
#include "measure/measurements.h"
#include "report/figure_wording.h"
#include "report/wording.h"

namespace tqlint {
namespace {

/// Twice the noise. Other samples may well take away a smaller margin.
constexpr double comfortable_margin_db = 3;

std::string arithmetic_name(const LayerRow& layer) {
  const bool is_dynamic = layer.encoding.type == TensorType::FLOAT32 && layer.weights;
  return is_dynamic ? "dynamic range" : std::string(name_of(layer.encoding.type));
}

/// "3 operators in float32", for each scheme that is wider than int8. They are those of the user's file.
std::vector<std::string> wide_operators(const Report& report) {
  std::vector<std::string> parts;
  for (const std::string_view arithmetic : {"int16", "dynamic range", "float32"}) {
    std::set<Place> operators;
    for (const LayerRow& layer : report.layers) {
      if (arithmetic_name(layer) == arithmetic && !layer.is_conversion) {
        const auto origin = report.origins.find(layer.op);
        operators.insert(origin == report.origins.end() ? layer.op : origin->second);
      }
    }
    if (!operators.empty()) {
      parts.push_back(fmt::format("{} in {}", counted(operators.size(), "operator"), arithmetic));
    }
  }
  return parts;
}

std::string changes_text(const Report& report) {
  std::set<std::string> repaired;
  std::vector<std::string> parts = wide_operators(report);
  for (const Fix& fix : report.fixes) {
    if (fix.kind != Fix::Kind::plan) {
      repaired.insert(fix.rule);
    }
  }
  // The word must cover both tuning and mixed precision, which also runs without --fix.
  if (std::ranges::count(report.fixes, Fix::Kind::plan, &Fix::kind) > 0) {
    parts.insert(parts.begin(), "optimized the quantization");
  }
  if (!repaired.empty()) {
    parts.insert(parts.begin(), "repaired " + listed_briefly({repaired.begin(), repaired.end()}, 3));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

/// "2 operators (and 1 that quantization added)", so that the count is one of the user's file.
std::string obstacle_count(std::span<const ObstacleRow> obstacles) {
  std::set<Place> own;
  size_t added = 0;
  for (const ObstacleRow& obstacle : obstacles) {
    if (obstacle.source.exists()) {
      own.insert(obstacle.source);
    } else {
      ++added;
    }
  }
  return counted(own.size(), "operator") +
         (added > 0 ? fmt::format(" (and {} that quantization added)", added) : "");
}

/// Where the model runs on its target, and in how much memory. May be empty.
std::string fit_text(const TargetFigures& target, std::span<const ObstacleRow> obstacles = {}) {
  std::vector<std::string> parts;
  if (target.accelerated_share) {
    parts.push_back(percent_text(target.accelerated_share) + " of the multiply-adds on the accelerator");
  }
  if (!obstacles.empty()) {
    parts.push_back(obstacle_count(obstacles) +
                    (target.accelerated_share ? " on the CPU" : " that it cannot run"));
  }
  if (target.arena_bytes) {
    parts.push_back("an arena of " + counted(*target.arena_bytes, "byte"));
  }
  return listed(parts);
}

std::string target_text(const TargetFigures& target) {
  std::string fit = fit_text(target, target.obstacles);
  std::vector<std::string> larger;
  for (const KernelArena& arena : target.kernel_arenas) {
    if (arena.bytes > target.arena_bytes) {
      const std::string board = fmt::format("for {}", arena.name);
      larger.push_back(counted(arena.bytes, board, board));
    }
  }
  if (!larger.empty()) {
    fit += fmt::format(" ({})", fmt::join(larger, ", "));
  }
  return fit.empty() ? target.device : fmt::format("{}, with {}", target.device, fit);
}

/// On few samples, a fall of some points may be chance, and the float model's own score is not its usual one.
std::string samples_text(const Report& report) {
  return ", on " + counted(report.evaluation_samples.value_or(0), "sample");
}

/// Of the worst output.
std::string worst_accuracy_text(const Report& report) {
  const JudgedOutput& worst = report.judged.front();
  const size_t count = report.judged.size();
  const std::string which =
      count > 1 ? fmt::format(", at output '{}', the worst of {}", worst.port.full_name(), count) : "";
  return accuracy_text(worst) + which + samples_text(report);
}

/// The figures of a trial in brief, after a colon.
std::string trial_figures(const Report& trial) {
  std::vector<std::string> parts{
      trial.judged.empty() ? "" : worst_accuracy_text(trial),
      trial.quantized_bytes ? "a file of " + byte_count(*trial.quantized_bytes) : "",
      listed(wide_operators(trial)), trial.target ? fit_text(*trial.target) : ""};
  std::erase(parts, "");
  return parts.empty() ? "" : fmt::format(": {}", fmt::join(parts, "; "));
}

/// The least intrusive command that passes is often the one that only just does.
std::string narrow_margin(const Report& trial) {
  if (trial.judged.empty()) {
    return "";
  }
  const JudgedOutput& worst = trial.judged.front();
  const double margin = worst.least_db ? worst.db - *worst.least_db : comfortable_margin_db;
  return margin < comfortable_margin_db ? fmt::format(", but by only {:.1f} dB", margin) : "";
}

/// The rules of a trial's findings of this severity. May be empty.
std::string rules_left(const Report& trial, Severity severity) {
  std::set<std::string> rules;
  for (const Finding* finding : new_findings(trial)) {
    if (finding->severity == severity) {
      rules.insert(finding->rule);
    }
  }
  return rules.empty() ? "" : listed_briefly({rules.begin(), rules.end()}, 3);
}

std::string failed_trials_text(const NextStep& next) {
  if (next.trials == 0) {
    return "no other options.";
  }
  // Its figures may all be good, and then do not say why it fails.
  const std::string errors = rules_left(*next.result, Severity::error);
  const std::string outcome =
      (errors.empty() ? "" : fmt::format(" (still {})", errors)) + trial_figures(*next.result);
  if (next.trials == 1) {
    return fmt::format("{}, which fails too{}.", next.flags, outcome);
  }
  const std::string text = fmt::format("{} sets of options, and none passes.", next.trials);
  return next.result->judged.empty() ? text
                                     : fmt::format("{} The nearest was {}{}.", text, next.flags, outcome);
}

/// A command that passes may still give a model that is of no use, as with wrongly prepared samples.
std::string warnings_left(const Report& trial) {
  const std::string rules = rules_left(trial, Severity::warning);
  return rules.empty() ? "" : fmt::format(" It still warns of {}, so read that before you deploy.", rules);
}

}  // namespace

std::string trials_text(const NextStep& next) {
  if (next.passes()) {
    const std::string cost =
        next.costs.empty() ? "" : fmt::format(" With it, {}.", fmt::join(next.costs, ", and "));
    return fmt::format("that passes{}{}.{}{}", narrow_margin(*next.result), trial_figures(*next.result), cost,
                       warnings_left(*next.result));
  }
  return failed_trials_text(next) +
         (next.untried.empty()
              ? " Follow the help of the first finding."
              : fmt::format(" The job is too large for more trials, so try {} yourself.", next.untried));
}

std::string accuracy_text(const JudgedOutput& output) {
  const PortRow& port = output.port;
  std::string score = score_text(port);
  if (port.metric || port.top1) {
    score = fmt::format("{} {} in float, {} quantized", port.metric ? "metric" : "top-1",
                        percent_text(port.metric ? port.float_metric : port.float_top1),
                        percent_text(port.metric ? port.metric : port.top1));
  }
  score += output.damage.to_predictions ? " (fails)" : "";
  if (!output.least_db) {
    return score;
  }
  std::string signal =
      fmt::format("SQNR {}{}{} ({} {:g})", decibel_text(output.db), output.db < exact_db ? " dB" : "",
                  port.worst_part.empty() ? "" : " in the worst part",
                  output.damage.to_signal ? "fails: under" : "limit", *output.least_db);
  if (score.empty()) {
    return signal;
  }
  // What fails comes first.
  return output.damage.to_signal ? signal + "; " + score : score + "; " + signal;
}

std::vector<SummaryLine> summary_of(const Report& report) {
  std::vector<SummaryLine> lines;
  if (!report.judged.empty()) {
    lines.push_back({.label = "Accuracy",
                     .value = worst_accuracy_text(report),
                     .is_failing = report.judged.front().fails()});
  }
  lines.push_back({"Size", size_text(report)});
  lines.push_back({"Target", report.target ? target_text(*report.target) : ""});
  lines.push_back({"Changed", changes_text(report)});
  if (report.next && report.status == Status::failed) {
    lines.push_back(
        {.label = "Next", .value = report.next->passes() ? report.next->command : "", .is_command = true});
    lines.push_back({"Tried", trials_text(*report.next)});
  }
  std::erase_if(lines, [](const SummaryLine& line) { return line.value.empty(); });
  return lines;
}

}  // namespace tqlint
