#pragma once

#include <span>
#include <string>

#include "lint/rule.h"
#include "report/format.h"
#include "report/report.h"
#include "report/terminal.h"

// The report in each format, from the file of that name.
namespace tqlint {

/// For a person to read. It fits a screen unless more detail is asked for.
/// The reason for Status::error is not part of it, since that belongs on standard error.
std::string to_text(const Report& report, const Terminal& terminal, Detail detail);

/// Only its new findings, each in full and with an empty line after it.
std::string findings_text(const Report& report, const Terminal& terminal);

/// Of schema/report.schema.json. New keys do not raise it.
inline constexpr int report_schema_version = 1;

/// One document: a single report as it is, or several under `models` with the worst status.
std::string to_json(std::span<const Report> reports);

/// One SARIF 2.1.0 run, as GitHub code scanning takes it. `rules` holds the rule of every finding.
std::string to_sarif(std::span<const Report> reports, std::span<const Rule> rules);

/// GitHub's Markdown, short enough for a comment on a pull request however many findings there are.
std::string to_markdown(std::span<const Report> reports);

/// Only its new findings, each with an empty line after it.
std::string findings_markdown(const Report& report);

/// An annotation for each new finding, as GitHub Actions reads them from a log, and a line for each verdict.
std::string to_workflow_commands(std::span<const Report> reports);

}  // namespace tqlint
