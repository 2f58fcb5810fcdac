#include "job/report_files.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/files.h"
#include "diagram/diagram.h"
#include "diagram/html.h"
#include "report/github.h"
#include "report/json.h"
#include "report/markdown.h"
#include "report/sarif.h"
#include "report/text.h"
#include "rules/catalogue.h"

namespace tqlint {
namespace {

bool has_extension(std::string path, std::string_view extension) {
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  return path.ends_with(extension);
}

Format report_format(const std::string& path) {
  if (has_extension(path, ".sarif") || has_extension(path, ".sarif.json")) {
    return Format::sarif;
  }
  if (has_extension(path, ".json")) {
    return Format::json;
  }
  if (has_extension(path, ".md")) {
    return Format::markdown;
  }
  fail("'{}' does not end in .json, .sarif, .md or .html", path);
}

DiagramFormat graph_format(const std::string& path) {
  if (has_extension(path, ".svg")) {
    return DiagramFormat::svg;
  }
  if (has_extension(path, ".png")) {
    return DiagramFormat::png;
  }
  if (has_extension(path, ".dot")) {
    return DiagramFormat::dot;
  }
  fail("'{}' does not end in .svg, .png or .dot", path);
}

void write_text(const std::string& path, const std::string& text) {
  write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace

void check_report_name(const std::string& path) {
  if (!is_page(path)) {
    report_format(path);
  }
}

void check_graph_name(const std::string& path) {
  graph_format(path);
}

bool is_page(const std::string& path) {
  return has_extension(path, ".html");
}

std::string document_of(std::span<const Report> reports, Format format) {
  switch (format) {
    case Format::json:
      return to_json(reports);
    case Format::sarif:
      return to_sarif(reports, all_rules());
    case Format::markdown:
      return to_markdown(reports);
    case Format::github:
      return to_workflow_commands(reports);
    case Format::text:
      break;
  }
  std::string text;
  for (const Report& report : reports) {
    text += to_text(report, Terminal(), true);
  }
  return text;
}

void write_graph(const Report& report, const Settings& settings) {
  if (!settings.graph.empty()) {
    write_text(settings.graph, draw(report, graph_format(settings.graph), {.focus = settings.focus}));
  }
}

void write_reports(std::span<const Report> reports, const Settings& settings) {
  // Pages come first. They alone can fail to be made, and then no other file is left saying that all is well.
  std::vector<std::string> paths = settings.reports;
  std::ranges::stable_partition(paths, is_page);
  for (const std::string& path : paths) {
    write_text(path, is_page(path) ? to_html(reports.front(), {.focus = settings.focus})
                                   : document_of(reports, report_format(path)));
  }
}

}  // namespace tqlint
