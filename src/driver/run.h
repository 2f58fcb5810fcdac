#pragma once

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "driver/fixed_findings.h"
#include "driver/job.h"
#include "driver/remarks.h"
#include "lint/confirm.h"
#include "lint/engine.h"
#include "lint/resolve.h"
#include "lint/stage_set.h"
#include "rules/catalogue.h"

namespace tqlint {

/// What a run hands back of the models that it wrote, or would have with `-o`.
struct Written {
  Bytes quantized;
  Bytes repaired;
  std::string path;
};

/// The record of one job: the findings and the remarks about each stage that it reaches. It decides whether
/// the job goes on, and its suspects are where blame and the search start.
class Run {
 public:
  Run(const Job& job, const Progress& progress);

  const Job& job() const { return job_; }
  const Settings& settings() const { return job_.settings; }
  const Request& request() const { return request_; }
  const Stages& stages() const { return stages_; }
  const std::vector<Finding>& findings() const { return results_.findings; }
  bool has_checked(const std::string& rule) const { return results_.checked.contains(rule); }
  void remark(std::string text) { remarks_.push_back(std::move(text)); }

  template <class Stage>
  std::shared_ptr<const Stage> reach(Stage made) {
    auto stage = std::make_shared<const Stage>(std::move(made));
    stages_ = Stages(stage);
    std::ranges::move(remarks_on(*stage, job_), std::back_inserter(remarks_));
    if constexpr (std::is_same_v<Stage, Imported>) {
      take_attachments();
    } else if constexpr (std::is_same_v<Stage, Prepared>) {
      results_.findings = findings_left(*stage, std::move(results_.findings));
    }
    return stage;
  }

  /// Reaches a stage, and runs the rules that take it.
  template <class Stage>
  std::shared_ptr<const Stage> lint(Stage made) {
    auto stage = reach(std::move(made));
    run_rules(all_rules(), *stage, users_model(), results_);
    return stage;
  }

  void take_attachments();

  /// Confirms or clears the findings that predict damage, by the measurements and by trials.
  std::shared_ptr<const Diagnosis> confirm(const Measured& stage) {
    return confirm_damage(stage, results_.findings);
  }

  /// False for a failure, which becomes a finding. A limit of tqlint is thrown, unless an error stands
  /// anyway.
  bool goes_on(const std::optional<RunFailure>& failure);

  /// Judges the run against its limits, its baseline and its suppressions.
  Finished lint_gate();

  Verdict verdict() const;

  /// Whether an error that the user has not forced past stops quantizing, and whether one, or a question that
  /// went unanswered, blocks the write.
  bool is_stopped() const;
  bool is_blocked(const Finished& finished) const;

  /// Each ends the run: with what it wrote if it came to that, or with why tqlint could not do its job.
  Outcome finish(const Finished& finished, const std::optional<Written>& written);
  Outcome abort(const std::string& error);

 private:
  const Model& users_model() const;
  Report report(const Figures& figures, std::span<const Unanswered> unanswered);

  const Job& job_;
  Request request_;
  Stages stages_;
  LintResults results_;
  std::vector<std::string> remarks_;
};

}  // namespace tqlint
