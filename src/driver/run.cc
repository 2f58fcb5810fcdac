#include "driver/run.h"

#include <algorithm>

#include "driver/idle_options.h"
#include "driver/questions.h"
#include "driver/summary.h"
#include "driver/targeting.h"
#include "lint/suppressions.h"

namespace tqlint {

Run::Run(const Job& job, const Progress& progress)
    : job_(job),
      request_{config_of(job.settings),
               job.settings.budget,
               {job.settings.threads.value_or(available_cores()), progress}} {}

const Model& Run::users_model() const {
  static const Model none;
  return stages_.as<Imported>() ? stages_.as<Imported>()->model : none;
}

void Run::take_attachments() {
  for (const Finding& finding : job_.model.attachments.findings) {
    const Rule* rule = find_rule(finding.rule);
    if (rule == nullptr) {
      fail("there is no rule '{}'", finding.rule);
    }
    add_findings(*rule, {finding}, users_model(), results_);
  }
}

bool Run::goes_on(const std::optional<RunFailure>& failure) {
  if (!failure) {
    return true;
  }
  if (!failure->is_tool_limit()) {
    run_rules(all_rules(), *failure, users_model(), results_);
  } else if (verdict().has_error) {
    remark(fmt::format("The model was not run on the data, as {}.", failure->error.what()));
  } else {
    throw OperatorError(failure->error);
  }
  return false;
}

Finished Run::lint_gate() {
  const std::shared_ptr<const Measured>& measured = stages_.as<Measured>();
  const size_t samples = measured ? measured->measurements.samples : 0;
  Finished finished{request_, stages_.as<Prepared>(), samples, samples, figures_of(stages_)};
  finished.tolerances = settings().tolerances;
  if (const auto& baseline = settings().policy.baseline; baseline && !baseline->model.empty()) {
    finished.baseline = {baseline, &baseline->figures};
    Figures figures = finished.figures;
    // A test on other samples than the baseline's is not paired, and chance would excuse a large fall.
    if (measured && measured->is_held_out && measured->on_all &&
        baseline->evaluation_samples == measured->on_all->samples) {
      figures = with_scores_from(*measured->on_all, std::move(figures));
      finished.scored_samples = measured->on_all->samples;
    }
    finished.changes = changes_between(baseline->figures, figures);
  }
  run_rules(all_rules(), finished, users_model(), results_);
  add_findings(*find_rule("unused-suppression"),
               unused_suppressions(settings().policy.suppressions, results_), users_model(), results_);
  return finished;
}

Verdict Run::verdict() const {
  return resolve(results_.findings, {}, settings().policy);
}

bool Run::is_stopped() const {
  return !settings().force && verdict().has_certain_error;
}

bool Run::is_blocked(const Finished& finished) const {
  const Verdict verdict =
      resolve(results_.findings, unanswered_questions(job_, stages_, finished, results_), settings().policy);
  return !settings().force && (verdict.has_error || !verdict.unanswered.empty());
}

Report Run::report(const Figures& figures, std::span<const Unanswered> unanswered) {
  if (!settings().fix) {
    mark_fixable(stages_, results_.findings);
  }
  Report report = report_of(job_, stages_, figures, std::move(remarks_));
  add_verdict(results_.findings, unanswered, settings().policy, report);
  return report;
}

Outcome Run::finish(const Finished& finished, const std::optional<Written>& written) {
  std::vector<Unanswered> unanswered = unanswered_questions(job_, stages_, finished, results_);
  if (!written) {
    std::ranges::move(missing_files(job_, stages_, verdict().has_error), std::back_inserter(unanswered));
  }
  const auto& [quantized, repaired, path] = written.value_or(Written{});
  Report result = report(finished.figures, unanswered);
  result.written = path;
  if (settings().policy.baseline) {
    compare_with(*settings().policy.baseline, finished, results_, result);
  }
  if (result.status != Status::error) {
    std::ranges::move(remarks_on_idle_options(job_, stages_), std::back_inserter(result.remarks));
  }
  return {std::move(result), quantized, repaired};
}

Outcome Run::abort(const std::string& error) {
  Report result = report(figures_of(stages_), {});
  result.status = Status::error;
  result.error = error;
  return {std::move(result)};
}

}  // namespace tqlint
