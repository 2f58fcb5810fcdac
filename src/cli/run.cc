#include "cli/run.h"

#include "base/error.h"
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/help.h"
#include "job/job.h"
#include "report/json.h"
#include "report/status.h"
#include "report/text.h"

namespace tqlint {
namespace {

using Command = Invocation::Command;

int exit_status(Status status) {
  if (status == Status::passed) {
    return 0;
  }
  return status == Status::failed ? 1 : 2;
}

/// Collects the reports. Text appears as each model is done, and a document when all are.
class Presenter {
 public:
  explicit Presenter(const Settings& settings) : settings_(settings) {}

  void add(Report report) {
    clear_progress();
    if (settings_.format == Format::text) {
      print(to_text(report, terminal_of(stdout), settings_.all_layers));
    }
    if (report.status == Status::error) {
      print_error(report.error);
    }
    reports_.push_back(std::move(report));
  }

  int finish() const {
    if (settings_.format == Format::json) {
      print(to_json(reports_));
    }
    return exit_status(worst_status(reports_));
  }

 private:
  const Settings& settings_;
  std::vector<Report> reports_;
};

int run_invocation(const Invocation& invocation, Presenter& presenter) {
  const std::vector<std::string>& operands = invocation.operands;
  switch (invocation.command) {
    case Command::help:
      print(help_text(terminal_of(stdout)));
      return 0;
    case Command::version:
      print(fmt::format("tqlint {}\n", version()));
      return 0;
    case Command::compare:
      presenter.add(compare({operands[0]}, {operands[1]}, invocation.settings, progress_bar()).report);
      break;
    case Command::check:
      for (const std::string& path : operands) {
        presenter.add(check({path}, invocation.settings, progress_bar()).report);
      }
      break;
  }
  return presenter.finish();
}

int run_reporting_errors(std::span<const std::string> arguments) {
  Invocation invocation;
  Presenter presenter(invocation.settings);
  try {
    parse_arguments(arguments, invocation);
    return run_invocation(invocation, presenter);
  } catch (const Error& error) {
    presenter.add({.status = Status::error, .error = error.what()});
  } catch (const std::exception& error) {
    presenter.add(
        {.status = Status::error, .error = fmt::format("a fault in tqlint itself: {}", error.what())});
  }
  return presenter.finish();
}

}  // namespace

int run_command(std::span<const std::string> arguments) {
  try {
    return run_reporting_errors(arguments);
  } catch (const Error&) {
    return exit_status(Status::error);  // Standard output is broken, as standard error has been told.
  }
}

}  // namespace tqlint
