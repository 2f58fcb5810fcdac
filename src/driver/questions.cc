#include "driver/questions.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/baseline.h"
#include "lint/changes.h"
#include "lint/context.h"
#include "measure/damage.h"
#include "model/quantized.h"
#include "optimize/score.h"
#include "options/job_files.h"
#include "options/option_values.h"
#include "rules/support/evidence.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// Why the run did not come as far as a quantized model or, if it `needs_samples`, as its figures.
std::string why_it_stopped(const Job& job, const Stages& stages, bool needs_samples = true) {
  if (stages.as<SourceGraph>()) {
    return "a source graph is only linted";
  }
  if (stages.as<Imported>() && first_quantized_operator(stages.as<Imported>()->unpacked).exists()) {
    return "the model is already quantized";
  }
  if (needs_samples && !job.settings.has_samples()) {
    return "there is no --data";
  }
  const auto sampled = stages.as<Sampled>();
  if (sampled && !sampled->fits()) {
    return "the data does not fit the model";
  }
  if (sampled && sampled->failure && !sampled->failure->is_tool_limit()) {
    return fmt::format("the model stops at its {}", printable(sampled->failure->error.type));
  }
  if (job.task == Task::fix || (job.task == Task::compare && stages.as<Diagnosed>())) {
    return fmt::format("{} does not go so far", job.task == Task::fix ? "fix" : "compare");
  }
  return "an error stopped the job; --force goes on despite errors";
}

void ask_of_saved_ranges(const Calibrated& stage, std::vector<Unanswered>& unanswered) {
  for (const SavedRanges& file : stage.merged_files) {
    if (stage.samples_to_measure().empty() && !file.vouches_for(stage.prepared, stage.layout())) {
      unanswered.push_back(
          {"nothing was measured",
           fmt::format("the ranges in {} {}; pass --eval PATH", file.path,
                       file.needs_measuring
                           ? "gave a damaged model, or one that was tuned or that its samples could not judge"
                           : "were measured only with wider activations or finer weights "
                             "than this run's"),
           "accuracy-loss"});
    }
  }
}

/// A few samples can miss a loss, so a pass on them needs the margin that a search keeps.
void ask_of_few_samples(const Measured& stage, std::vector<Unanswered>& unanswered) {
  if (stage.measurements.samples == 0 || !find_damage(stage.measurements, stage.budget).empty()) {
    return;
  }
  const size_t count = stage.distinct_samples;
  const double margin_db = overfitting_db / std::sqrt(static_cast<double>(count));
  const auto is_near_limit = [&](const OutputMeasurement& output) {
    const Quality quality = quality_of(output, stage.budget);
    return output.is_judged && !quality.is_share && quality.db < limit_db(stage.budget) + margin_db;
  };
  if (count < fewest_to_judge && std::ranges::any_of(stage.measurements.outputs, is_near_limit)) {
    unanswered.push_back(
        {"accuracy was not judged",
         fmt::format("the SQNR is within {:.1f} dB of its limit, which on {} may be chance; measure on {} or "
                     "more",
                     margin_db, counted(count, "distinct sample"), fewest_to_judge),
         stage.budget.min_sqnr_db ? "" : "accuracy-loss"});
  }
}

void ask_of_scores(const Baseline& baseline, const Finished& stage, std::vector<Unanswered>& unanswered) {
  for (const Change& score : missing_scores(baseline.figures, stage.figures)) {
    const auto has_classes = [](const PortRow& output) { return output.agreement.has_value(); };
    const bool needs_labels =
        score.aspect == Change::Aspect::top1 && (std::ranges::any_of(stage.figures.outputs, has_classes) ||
                                                 std::ranges::any_of(stage.figures.end_to_end, has_classes));
    unanswered.push_back({fmt::format("the baseline's {} for output {} was not compared",
                                      traits_of(score.aspect).title, in_quotes(score.name)),
                          needs_labels ? "the data has no labels for it" : "this run has no such figure",
                          "accuracy-regression"});
  }
}

}  // namespace

std::vector<Unanswered> unanswered_questions(const Job& job, const Stages& stages, const Finished& stage,
                                             const LintResults& results) {
  const Settings& settings = job.settings;
  std::vector<Unanswered> unanswered;
  const std::string stopped = why_it_stopped(job, stages);
  const auto is_checked = [&](const std::string& rule) { return results.checked.contains(rule); };
  const auto why_not = [&](const std::string& rule) {
    return results.unchecked.contains(rule) ? results.unchecked.at(rule) : stopped;
  };

  for (const Option& option : all_options()) {
    const std::string rule(option.checked_by);
    const bool is_for_target =
        option.need != Need::micro_target || traits_of(settings.config.device).has_arena;
    if (!rule.empty() && is_for_target && is_given(job.options, option.name) && !is_checked(rule)) {
      unanswered.push_back({fmt::format("--{} was not checked", option.name), why_not(rule)});
    }
  }
  for (const std::string& pattern : settings.selected) {
    std::set<std::string> rules = rules_matching(pattern);
    std::erase_if(rules, [&](const std::string& rule) { return !settings.policy.wants(rule); });
    if (std::ranges::none_of(rules, is_checked)) {
      unanswered.push_back({fmt::format("the selected rule {} was not checked", pattern),
                            rules.empty() ? "it is also ignored" : why_not(*rules.begin())});
    }
  }
  if (job.task == Task::fix) {
    return unanswered;
  }

  const bool is_measured = stage.measured_samples > 0;
  const Baseline* baseline = settings.policy.baseline.get();
  if (baseline != nullptr && !baseline->other_models.empty()) {
    unanswered.push_back(
        {fmt::format("the model was not compared with {}", baseline->file),
         fmt::format("that does not hold it, but holds {}, which this run lacks. If the model was "
                     "renamed, rename it there too; if it is new, make a new baseline",
                     listed_briefly(baseline->other_models))});
  }
  if (baseline != nullptr && baseline->evaluation_samples && !is_measured) {
    unanswered.push_back({"accuracy was not compared with the baseline's", stopped, "accuracy-regression"});
  } else if (baseline != nullptr) {
    ask_of_scores(*baseline, stage, unanswered);
  }
  if (baseline != nullptr && baseline->figures.target && !is_checked("target-regression")) {
    unanswered.push_back(
        {fmt::format("the model was not compared with the baseline's on {}", baseline->figures.target->name),
         why_not("target-regression"), "target-regression"});
  }
  if (settings.has_samples() && !is_checked("accuracy-loss") && !settings.budget.is_set() &&
      std::ranges::count(settings.selected, "accuracy-loss") == 0) {
    unanswered.push_back({is_measured ? "accuracy was not judged" : "nothing was measured",
                          why_not("accuracy-loss"), "accuracy-loss"});
  }
  if (const auto& calibrated = stages.as<Calibrated>()) {
    ask_of_saved_ranges(*calibrated, unanswered);
  }
  if (const auto& measured = stages.as<Measured>()) {
    ask_of_few_samples(*measured, unanswered);
  }
  return unanswered;
}

std::vector<Unanswered> missing_files(const Job& job, const Stages& stages, bool has_error) {
  const Settings& settings = job.settings;
  const bool has_quantized = job.task == Task::check && stages.as<Measured>();
  // Saved ranges, trained ranges and dynamic range all give a model with no samples.
  const bool needs_samples = !stages.as<Imported>() || !stages.as<Imported>()->wants_quantizing;
  const std::string why = has_quantized || job.task == Task::fix
                              ? fmt::format("only --force writes despite {}",
                                            has_error ? "errors" : "a check that could not be made")
                              : why_it_stopped(job, stages, needs_samples);
  std::vector<Unanswered> missing;
  for (const Option& option : saving_options()) {
    const std::string& path = settings.*option.saves_to;
    const bool is_saved =
        option.names_folder() || (option.saves_to == &Settings::save_ranges && has_quantized);
    if (!path.empty() && !is_saved) {
      missing.push_back({fmt::format("the file {} was not written", path), why});
    }
  }
  if (settings.needs_model && settings.output.empty()) {
    missing.push_back({"no model was made", why});
  }
  return missing;
}

}  // namespace tqlint
