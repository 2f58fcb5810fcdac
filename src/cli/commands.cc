#include "cli/commands.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "cli/console.h"
#include "driver/batch.h"
#include "driver/explain_model.h"
#include "driver/report_files.h"
#include "lint/explain.h"
#include "options/configuration.h"
#include "options/job_files.h"
#include "options/paths.h"
#include "report/report.h"
#include "report/rule_pages.h"
#include "report/writers.h"
#include "rules/catalogue.h"

namespace tqlint {
namespace {

Batch batch_of(Task task, Arguments arguments) {
  refuse_unknown_options(arguments);
  const Settings flags = settings_from(arguments.options);
  const auto source = flags.configuration.empty() ? ConfigurationSource::found : ConfigurationSource::named;
  if (flags.finds_configuration && source == ConfigurationSource::found) {
    arguments.options.push_back({find_option("config"), find_configuration()});
  }
  std::vector<ModelFile> models;
  for (std::string& path : arguments.operands) {
    models.push_back({std::move(path)});
  }
  Batch batch = plan_batch(task, std::move(models), arguments.options, source);
  if (arguments.prepare) {
    for (Job& job : batch.jobs) {
      arguments.prepare(job, arguments.options);
    }
  }
  return batch;
}

/// A fault with one model must not cost the reports of the others.
Report report_on(const Job& job) {
  try {
    return run_job(job, progress_bar()).report;
  } catch (const std::exception& error) {
    Report report;
    report.status = Status::error;
    report.model = job.model.path;
    report.error = fmt::format("{}: a fault in tqlint itself: {}", job.model.path, error.what());
    return report;
  }
}

/// The report gives way to a file that is saved to standard output.
std::FILE* report_stream(const Batch& batch) {
  const bool is_taken = std::ranges::any_of(batch.jobs, [](const Job& job) {
    return std::ranges::any_of(files_written(job.settings), is_standard_output);
  });
  return is_taken ? stderr : stdout;
}

void show(const Report& report, const Job& job, Format format, std::FILE* stream) {
  if (format == Format::text) {
    print(to_text(report, terminal_of(stream), job.settings.detail), stream);
  }
  if (report.status == Status::error) {
    print_error(report.error);
  }
}

/// Text appears as each model is done, and a document when all are. The last model's text waits for the
/// report files, so that a closed pipe cannot leave a new model beside an old report.
Status run_batch(const Batch& batch, Format& format) {
  format = batch.settings.format;
  std::FILE* const stream = report_stream(batch);
  std::vector<Report> reports;
  for (const Job& job : batch.jobs) {
    Report& report = reports.emplace_back(report_on(job));
    clear_progress();
    if (reports.size() < batch.jobs.size()) {
      show(report, job, format, stream);
      report.stages.reset();  // Only a page needs the graphs and the data, and it shows one model.
    }
  }
  const Report last = reports.back();
  const std::optional<std::string> failure = finish_batch(batch, reports);
  show(last, batch.jobs.back(), format, stream);
  if (failure) {
    print_error(*failure);
  }
  if (format != Format::text) {
    print(document_of(reports, format), stream);
  }
  return worst_status(reports);
}

/// People guess these from other tools, and from the Python API.
void refuse_guessed_command(const std::vector<std::string>& operands) {
  for (const char* guess : {"check", "lint", "quantize", "help"}) {
    if (!operands.empty() && operands.front() == guess && !path_exists(guess)) {
      fail("there is no command '{}'; run tqlint MODEL [--data PATH] [-o OUT], or see tqlint --help", guess);
    }
  }
}

Status run_check(const Arguments& arguments, Format& format) {
  refuse_guessed_command(arguments.operands);
  return run_batch(batch_of(Task::check, arguments), format);
}

Status run_compare(const Arguments& arguments, Format& format) {
  refuse_unknown_options(arguments);
  if (arguments.operands.size() != 2) {
    fail("compare takes two models: tqlint compare FLOAT QUANTIZED --data PATH");
  }
  return run_batch(batch_of(Task::compare, arguments), format);
}

Status run_fix(const Arguments& arguments, Format& format) {
  refuse_unknown_options(arguments);
  if (arguments.operands.size() != 1 || !is_given(arguments.options, "output")) {
    fail("fix takes one model and a file to write: tqlint fix MODEL [--data PATH] -o OUT");
  }
  return run_batch(batch_of(Task::fix, arguments), format);
}

void check_page_options(std::string_view command, const GivenOptions& options, Format format) {
  for (const GivenOption& given : options) {
    if (given.option->name != "format") {
      fail("{} takes no --{}", command, given.option->name);
    }
  }
  if (format == Format::sarif || format == Format::github) {
    fail("{} prints text, json or markdown", command);
  }
}

/// A message may be pasted without quotes, and may be about another tool's flags.
std::string question_in(const Arguments& arguments) {
  if (arguments.operands == std::vector<std::string>{"-"}) {
    return std::string(map_file("/dev/stdin").text());
  }
  std::string question;
  for (const auto* words : {&arguments.operands, &arguments.unknown_options}) {
    for (const std::string& word : *words) {
      question += (question.empty() ? "" : " ") + word;
    }
  }
  if (question.empty()) {
    fail("explain takes a rule, an error message in quotes, or - to read one from standard input");
  }
  return question;
}

/// Takes the model off the operands. More than two are the words of a message with no quotes.
std::optional<std::string> take_model(Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  if (words.size() != 2 || !(path_exists(words.back()) || words.back().ends_with(".tflite"))) {
    return std::nullopt;
  }
  refuse_unknown_options(arguments);
  std::string path = words.back();
  arguments.operands.pop_back();
  return path;
}

Status run_explain(const Arguments& given, Format& format) {
  Arguments arguments = given;
  const std::optional<std::string> model = take_model(arguments);
  check_page_options("explain", model ? GivenOptions() : arguments.options, format);
  const Explanation explanation = explain(all_rules(), question_in(arguments));
  std::optional<Report> report;
  if (model) {
    report = look_for_causes(explanation, *model, arguments.options, progress_bar());
    clear_progress();
  }
  const Report* found = report ? &*report : nullptr;
  if (format == Format::json) {
    print(explanation_json(explanation, found));
  } else if (format == Format::markdown) {
    print(explanation_markdown(all_rules(), explanation, found));
  } else {
    print(explanation_text(all_rules(), explanation, found, terminal_of(stdout)));
  }
  if (report && report->status == Status::error) {
    print_error(report->error);
    return Status::error;
  }
  return explanation.causes.empty() ? Status::failed : Status::passed;
}

Status run_rules(const Arguments& arguments, Format& format) {
  refuse_unknown_options(arguments);
  check_page_options("rules", arguments.options, format);
  if (!arguments.operands.empty()) {
    fail("rules lists them all; for one, run: tqlint explain {}", arguments.operands.front());
  }
  std::vector<const Rule*> rules;
  for (const Rule& rule : all_rules()) {
    rules.push_back(&rule);
  }
  if (format == Format::markdown) {
    print(rules_markdown(all_rules()));
  } else {
    print(format == Format::json ? rules_json(rules) : rules_text(rules, terminal_of(stdout)));
  }
  return Status::passed;
}

}  // namespace

std::span<const Command> all_commands() {
  static const std::vector<Command> commands{
      {"",
       {{"model.tflite", "lint the graph"},
        {"model.tflite --data calib.npz", "also quantize in memory, and report each layer"},
        {"model.tflite --data calib.npz -o int8.tflite", "also write the quantized model"}},
       run_check},
      {"fix", {{"fix model.tflite -o float.tflite", "write the repaired float model"}}, run_fix},
      {"compare",
       {{"compare model.tflite int8.tflite --data x.npz", "report on a model that was quantized elsewhere"}},
       run_compare},
      {"explain",
       {{"explain RULE | \"ERROR TEXT\" | -", "a rule's page, or the rules behind a message"},
        {"explain \"ERROR TEXT\" model.tflite", "also look for them in the model"}},
       run_explain},
      {"rules", {{"rules", "list the rules"}}, run_rules},
  };
  return commands;
}

}  // namespace tqlint
