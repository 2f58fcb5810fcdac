#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lint/changes.h"
#include "lint/figures.h"
#include "lint/finding.h"
#include "lint/resolve.h"
#include "measure/damage.h"
#include "rewrite/fix.h"

namespace tqlint {

enum class Status {
  passed,
  failed,  ///< Findings failed the run.
  error    ///< tqlint could not do its job.
};

/// Where one input's samples came from.
struct DataRow {
  bool is_evaluation = false;
  std::string input;
  std::string file;
  size_t samples = 0;
  std::vector<std::string> steps;
};

/// Which samples the figures come from. Held-out ones were set aside from tuning.
enum class MeasuredOn { calibration, evaluation, held_out };

/// How a model differs from its baseline.
struct BaselineSummary {
  std::string file;
  std::vector<Finding> resolved;  ///< The baseline's findings that are gone.
  std::vector<Change> changes;
};

/// An output that the verdict rests on.
struct JudgedOutput {
  PortRow port;
  double db = 0;                   ///< Its `Quality::db`.
  std::optional<double> least_db;  ///< None for an output that is judged by its answers alone.
  Damage damage;

  bool fails() const { return damage.to_predictions || damage.to_signal; }
};

struct Report;

/// What came of running a failed job again with further options.
struct NextStep {
  size_t trials = 0;
  std::shared_ptr<const Report> result;  ///< Of the trial that passed or, failing that, came nearest.
  std::vector<std::string> arguments;    ///< Which that trial added.
  std::string flags;                     ///< The same, for a shell.
  std::string command;                   ///< The whole command with them.
  std::vector<std::string> costs;        ///< What they ask of the application.
  std::string untried;                   ///< The flags that were next when the bound on work was reached.

  bool passes() const;
};

/// All that tqlint says about one model, in no particular format. Strings hold the user's bytes as they are.
struct Report : Figures {
  Status status = Status::passed;
  std::string error;
  std::string model;     ///< Paths, from the working directory.
  std::string compared;  ///< A quantized model made elsewhere.
  std::string written;
  std::string configuration;

  std::optional<size_t> operator_count;
  /// Those that are in the baseline too, but none that is ignored or suppressed.
  std::vector<Finding> findings;
  std::vector<Finding> superseded;  ///< Those whose cause one of `findings` shows.
  std::vector<SuppressedFinding> suppressed;
  size_t ignored_count = 0;
  std::vector<std::string> unanswered;  ///< What was asked for and not told or made, and why.
  std::optional<BaselineSummary> baseline;
  std::vector<Fix> fixes;
  std::vector<std::string> remarks;  ///< What was skipped or left out, and why.

  std::vector<JudgedOutput> judged;  ///< The worst first.
  std::string damage_cause;          ///< The first of the rules that account for all the damage, if some do.
  std::map<Place, Place> origins;    ///< Of the operators of `layers`, in the user's file.
  std::optional<NextStep> next;

  std::vector<DataRow> data;
  std::optional<size_t> calibration_samples;
  std::optional<size_t> evaluation_samples;
  std::optional<size_t> tracing_samples;  ///< Those that damage was traced on, if it is not all.
  std::optional<size_t> tuning_samples;
  MeasuredOn measured_on = MeasuredOn::evaluation;

  std::shared_ptr<const Stages>
      stages;  ///< The graphs and the data, for formats that draw them. May be null.
};

inline bool NextStep::passes() const {
  return result && result->status == Status::passed;
}

inline std::string_view name_of(Status status) {
  if (status == Status::passed) {
    return "passed";
  }
  return status == Status::failed ? "failed" : "error";
}

inline Status worst_status(std::span<const Report> reports) {
  Status worst = Status::passed;
  for (const Report& report : reports) {
    worst = std::max(worst, report.status);
  }
  return worst;
}

}  // namespace tqlint
