#include "base/text.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "report/sections.h"
#include "report/summary.h"
#include "report/wording.h"
#include "report/writers.h"

namespace tqlint {
namespace {

// The short report is to fit a screen: it shows fewer rows, and fewer findings in full, until it does.
constexpr size_t lines_if_passed = 35;
constexpr size_t lines_if_failed = 50;
constexpr size_t usual_rows = 5;
constexpr size_t unlimited = std::numeric_limits<size_t>::max();

/// How much of the report to lay out.
struct Room {
  size_t rows = unlimited;  ///< Of each table or list.
  size_t full_findings = unlimited;

  bool is_short() const { return rows != unlimited; }
};

Ink ink_of(Severity severity) {
  if (severity == Severity::error) {
    return Ink::red;
  }
  return severity == Severity::warning ? Ink::yellow : Ink::blue;
}

std::string label_of(const Finding& finding) {
  return fmt::format("{}[{}]", name_of(finding.severity), finding.rule);
}

/// "label: text".
std::string labelled(const Terminal& terminal, Ink ink, std::string_view label, std::string_view text) {
  return fmt::format("{}: {}\n", paint(terminal, ink, label), wrap(terminal, text, label.size() + 2, "  "));
}

/// The detail is shown if it fits the line. A note takes no more than that line.
std::string brief_finding(const Finding& finding, const Terminal& terminal) {
  const std::string label = label_of(finding);
  const size_t columns = terminal.width - std::min(label.size() + 2, terminal.width);
  const bool fits = length_of(printable(finding.full_message())) <= columns;
  std::string text = fits ? finding.full_message() : finding.message;
  if (finding.severity != Severity::note && finding.fixable) {
    text += ". --fix repairs this.";
  } else if (!fits && !finding.detail.empty()) {
    text += '.';
  }
  return labelled(terminal, ink_of(finding.severity), label,
                  finding.severity == Severity::note ? in_one_line(text, columns) : text);
}

/// As a compiler would show it, down to the operators around it.
std::string finding_head(const Report& report, const Finding& finding, const Terminal& terminal) {
  const std::string label = label_of(finding);
  const std::string position = position_text(finding);
  std::string text =
      fmt::format("{}: {}\n  {} {}\n", paint(terminal, ink_of(finding.severity), label),
                  paint(terminal, Ink::bold, wrap(terminal, finding.full_message(), label.size() + 2, "  ")),
                  paint(terminal, Ink::blue, "-->"),
                  printable(file_of(report, finding) + (position.empty() ? "" : ", " + position)));
  using enum Table::Align;
  Table table{.columns = {left, right, left, left, shrink}};
  for (const Neighbour& op : finding.context) {
    table.rows.push_back({{op.is_culprit ? ">" : "|", std::to_string(op.index), op.type, op.shape, op.layer},
                          op.is_culprit ? ink_of(finding.severity) : Ink::faint});
  }
  text += render(terminal, std::move(table), "   ");
  if (!finding.other_layers.empty()) {
    text += footnote(terminal, "also in", printable(listed_briefly(finding.other_layers, 3)));
  }
  return text;
}

std::string advice_text(const Finding& finding, const Terminal& terminal) {
  std::string text;
  for (const std::string& message : finding.explains) {
    text += footnote(terminal, "explains", fmt::format("\"{}\"", printable(message)));
  }
  if (finding.fixable) {
    text += footnote(terminal, "fix",
                     finding.location.op.exists() ? "--fix repairs this in the file, with no retraining."
                                                  : "--fix, or fix=True in Python, repairs this.");
  }
  return text + footnote(terminal, "help", finding.full_help());
}

std::string more_line(size_t all, size_t shown) {
  return all <= shown ? "" : fmt::format("  ... and {} more\n", all - shown);
}

/// At most `most` of the items, each as `line_of` gives it. One further item takes no more room than its
/// count.
template <class Items, class LineOf>
std::string first_lines(const Items& items, size_t most, LineOf line_of) {
  const size_t shown = items.size() - 1 <= most ? items.size() : std::min(items.size(), most);
  std::string text;
  for (size_t i = 0; i < shown; ++i) {
    text += line_of(items[i]);
  }
  return text + more_line(items.size(), shown);
}

/// A block for each of the first causes, and a line for each other finding.
std::string findings_by_cause(const Report& report, const Terminal& terminal, Room room) {
  std::string text;
  std::vector<const Finding*> others;
  for (size_t blocks = 0; const std::vector<const Finding*>& group : grouped_by_cause(report)) {
    const Finding& first = *group.front();
    const bool is_minor = first.severity == Severity::note && (report.status == Status::passed || blocks > 0);
    if (is_minor || blocks++ >= room.full_findings) {
      others.insert(others.end(), group.begin(), group.end());
      continue;
    }
    text += finding_head(report, first, terminal);
    text += first_lines(std::span(group).subspan(1), room.rows, [&](const Finding* same) {
      return footnote(terminal, same->rule == first.rule ? "also" : same->rule,
                      printable(same->full_message()));
    });
    text += advice_text(first, terminal) + "\n";
  }
  return text + first_lines(others, 2 * room.rows,
                            [&](const Finding* finding) { return brief_finding(*finding, terminal); });
}

std::string section_text(const ReportSection& section, const Terminal& terminal, size_t rows) {
  const size_t most = section.is_whole ? unlimited : rows;
  std::string text = paint(terminal, Ink::bold, section.title);
  if (!section.remark.empty()) {
    text += " " + wrap(terminal, "(" + section.remark + ")", section.title.size() + 1, "  ");
  }
  text += "\n" + first_lines(section.paragraphs, most, [&](const std::string& paragraph) {
            return fmt::format("  {}\n", wrap(terminal, paragraph, 2, "    "));
          });
  if (section.table.size() > 1) {
    Table table{.columns = std::vector(section.table.front().size(), Table::Align::right)};
    std::fill_n(table.columns.begin(), section.first_figure, Table::Align::left);
    table.columns[section.name_column] = Table::Align::shrink;
    const size_t shown = std::min(section.table.size() - 1, most);
    for (const Cells& row : std::span(section.table).first(shown + 1)) {
      table.rows.push_back({row, table.rows.empty() ? Ink::faint : Ink::plain});
    }
    text += render(terminal, std::move(table), "  ") + more_line(section.table.size() - 1, shown);
  }
  return text + first_lines(section.code, most, [&](const std::string& line) {
           return fmt::format("  {}\n", paint(terminal, Ink::green, printable(line)));
         });
}

std::string summary_text(const Report& report, const Terminal& terminal) {
  const Ink ink = report.status == Status::passed ? Ink::green : Ink::red;
  std::string text = fmt::format("{}: {}, with {}.{}\n", printable(judged_model(report)),
                                 paint(terminal, ink, name_of(report.status)), tally_text(report),
                                 report.written.empty() ? "" : " Wrote " + printable(report.written) + ".");
  for (const SummaryLine& line : summary_of(report)) {
    text += line.is_command
                ? paint(terminal, Ink::bold, line.label + ": " + printable(line.value)) + "\n"
                : labelled(terminal, line.is_failing ? Ink::red : Ink::bold, line.label, line.value);
  }
  return text;
}

std::string laid_out(const Report& report, std::span<const ReportSection> sections, const Terminal& terminal,
                     Room room) {
  std::string text;
  const auto end_block = [&] { text += text.empty() || text.ends_with("\n\n") ? "" : "\n"; };
  text += room.is_short() ? findings_by_cause(report, terminal, room) : findings_text(report, terminal);
  text += first_lines(report.fixes, room.rows, [&](const Fix& fix) {
    return labelled(terminal, Ink::green, fmt::format("fixed[{}]", fix.rule), fix.message);
  });
  for (const ReportSection& section : sections) {
    end_block();
    text += section_text(section, terminal, room.rows);
  }
  end_block();
  if (!report.configuration.empty()) {
    text += fmt::format("Options were read from {}.\n", printable(report.configuration));
  }
  for (const std::string& remark : report.remarks) {
    text += wrap(terminal, remark, 0, "  ") + "\n";
  }
  if (room.is_short() && (!report.findings.empty() || !sections.empty() || report.target)) {
    const bool has_resolver = report.target && !report.target->resolver.empty();
    text +=
        paint(terminal, Ink::faint,
              fmt::format("--verbose shows the whole report{}.", has_resolver ? ", with the resolver" : ""));
    text += "\n";
  }
  return report.status == Status::error ? text : text + summary_text(report, terminal);
}

}  // namespace

std::string findings_text(const Report& report, const Terminal& terminal) {
  std::string text;
  for (const std::vector<const Finding*>& group : grouped_by_cause(report)) {
    const Finding& first = *group.front();
    for (const Finding* finding : group) {
      text += finding->rule == first.rule
                  ? finding_head(report, *finding, terminal)
                  : footnote(terminal, finding->rule,
                             printable(finding->full_message()) + "\n" + help_beyond(first, *finding));
    }
    text += advice_text(first, terminal) + "\n";
  }
  return text;
}

std::string to_text(const Report& report, const Terminal& terminal, Detail detail) {
  detail.all_layers = detail.all_layers || detail.is_verbose;
  const std::vector<ReportSection> sections = sections_of(report, detail);
  if (detail.is_verbose) {
    return safe_for_logs(laid_out(report, sections, terminal, {}));
  }
  const bool has_passed = report.status == Status::passed;
  const size_t screen = has_passed ? lines_if_passed : lines_if_failed;
  // A failure always shows its first cause in full, and advice is worth more than rows.
  std::string text;
  for (size_t findings = usual_rows + 1; findings-- > (has_passed ? 0 : 1);) {
    for (size_t rows = usual_rows; rows >= (findings > 1 ? 3 : 2); --rows) {
      text = laid_out(report, sections, terminal, {rows, findings});
      if (detail.all_layers || lines_of(text).size() <= screen) {
        return safe_for_logs(text);
      }
    }
  }
  return safe_for_logs(text);
}

}  // namespace tqlint
