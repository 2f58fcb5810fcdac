#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "report/report.h"
#include "report/sections.h"
#include "report/summary.h"
#include "report/terminal.h"
#include "report/wording.h"
#include "report/writers.h"

namespace tqlint {
namespace {

/// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t longest_document = 60'000;
constexpr size_t longest_paragraph = 1'500;
constexpr size_t longest_name = 120;
constexpr size_t most_findings = 10;
constexpr size_t most_rows = 10;

constexpr std::string_view zero_width_space = "&#8203;";

std::string clipped(std::string_view text) {
  std::string safe = printable(text);
  if (safe.size() <= longest_paragraph) {
    return safe;
  }
  size_t end = longest_paragraph;
  while ((static_cast<unsigned char>(safe[end]) & 0xC0U) == 0x80) {
    --end;
  }
  return safe.substr(0, end) + "...";
}

/// Text that renders as itself. A backslash does not stop GitHub from linking @name or #12; a gap does.
std::string plain(std::string_view text) {
  const std::string safe = clipped(text);
  const size_t first_word = safe.find_first_not_of("0123456789 ");
  std::string result;
  for (size_t i = 0; i < safe.size(); ++i) {
    const char c = safe[i];
    const bool ends_word = i + 1 == safe.size() || safe[i + 1] == ' ';
    const bool starts_block =
        i == first_word && (c == '-' || (ends_word && (c == '+' || c == '.' || c == ')')));
    const bool starts_link = (c == ':' && !ends_word) || (c == '.' && result.ends_with("www"));
    if (starts_block || starts_link || std::string_view("\\`*_[]<>|&~$#").find(c) != std::string_view::npos) {
      result += '\\';
    }
    result += c;
    result += c == '@' || c == '#' ? zero_width_space : "";
  }
  return result;
}

/// More backticks than `text` has in a row, and at least `least`.
std::string fence_for(std::string_view text, size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string_view::npos) {
    fence += '`';
  }
  return fence;
}

std::string code(std::string_view name) {
  const std::string safe = shortened(printable(name), longest_name);
  const std::string fence = fence_for(safe, 1);
  return safe.empty() ? "" : fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", safe);
}

/// A bar ends a cell even inside code, so a name that has one is escaped as text.
std::string name_cell(std::string_view name) {
  return name.find('|') == std::string_view::npos ? code(name)
                                                  : plain(shortened(printable(name), longest_name));
}

std::string fenced(const std::string& lines) {
  return lines.empty() ? "" : fmt::format("{0}\n{1}{0}\n\n", fence_for(lines, 3), lines);
}

std::string folded(std::string_view title, const std::string& body) {
  return fmt::format("<details><summary>{}</summary>\n\n{}</details>\n\n", title, body);
}

std::string more_text(size_t all, size_t shown, std::string_view thing) {
  return all <= shown ? ""
                      : fmt::format("And {}, in the full report.\n\n",
                                    counted(all - shown, fmt::format("more {}", thing)));
}

/// Each line of a help is a paragraph, or code if it starts with a space.
std::string help_markdown(const Finding& finding) {
  std::string text;
  std::string block;
  for (const std::string help = finding.full_help(); const std::string_view line : lines_of(help)) {
    if (line.starts_with(' ')) {
      block += clipped(line.substr(line.starts_with("  ") ? 2 : 1)) + "\n";
    } else {
      text += fenced(std::exchange(block, "")) + plain(line) + "\n\n";
    }
  }
  text += fenced(block);
  for (const std::string& message : finding.explains) {
    text += fmt::format("It explains: \"{}\"\n\n", plain(message));
  }
  return text;
}

std::string finding_markdown(const Report& report, std::span<const Finding* const> group) {
  const Finding& finding = *group.front();
  std::string place = finding.layer.empty() ? "" : " at " + code(finding.layer);
  if (const std::string& file = file_of(report, finding); file != report.model) {
    place += " in " + code(file);
  }
  if (const std::string position = position_text(finding); !position.empty()) {
    place += fmt::format(" ({})", plain(position));
  }
  std::string text = fmt::format("**{}** `{}`{}: {}\n\n", name_of(finding.severity), finding.rule, place,
                                 plain(finding.full_message()));
  for (const Finding* same : group.first(std::min(group.size(), most_rows)).subspan(1)) {
    text += fmt::format("- `{}`: {}\n\n", same->rule, plain(same->full_message()));
  }
  const std::string help = help_markdown(finding);
  return text + more_text(group.size(), most_rows, "finding") +
         (help.empty() ? "" : folded("What to do", help));
}

std::string table_markdown(const ReportSection& section) {
  std::string text;
  for (size_t row = 0; row < std::min(section.table.size(), most_rows + 1); ++row) {
    std::string rule;
    for (size_t column = 0; const std::string& cell : section.table[row]) {
      text += fmt::format("| {} ", row > 0 && column == section.name_column ? name_cell(cell) : plain(cell));
      rule += column++ < section.first_figure ? "|---" : "|--:";
    }
    text += row == 0 ? "|\n" + rule + "|\n" : "|\n";
  }
  return text + "\n" + more_text(section.table.size() - 1, most_rows, "row");
}

std::string section_markdown(const ReportSection& section) {
  std::string text = section.remark.empty() ? "" : plain("(" + section.remark + ")") + "\n\n";
  for (const std::string& paragraph : section.paragraphs) {
    text += plain(paragraph) + "\n\n";
  }
  text += section.table.size() > 1 ? table_markdown(section) : "";
  std::string lines;
  for (const std::string& line : section.code) {
    lines += clipped(line) + "\n";
  }
  return folded(section.title, text + fenced(lines));
}

std::string summary_markdown(const Report& report) {
  std::string text;
  for (const SummaryLine& line : summary_of(report)) {
    const std::string_view bold = line.is_failing ? "**" : "";
    text += line.is_command ? fmt::format("**{}:**\n\n{}", line.label, fenced(printable(line.value) + "\n"))
                            : fmt::format("**{0}:** {1}{2}{1}\n\n", line.label, bold, plain(line.value));
  }
  return text;
}

std::string headline(const Report& report) {
  const std::string model = report.model.empty() ? "tqlint" : code(judged_model(report));
  if (report.status == Status::error) {
    return fmt::format("### {}: could not run\n\n{}\n\n", model, plain(report.error));
  }
  return fmt::format("### {}: {}, with {}\n\n", model, name_of(report.status), tally_text(report));
}

/// All that follows the headline, in pieces that each stand alone, the most pressing first.
std::vector<std::string> details_of(const Report& report) {
  std::vector<std::string> pieces{summary_markdown(report)};
  const std::vector<std::vector<const Finding*>> groups = grouped_by_cause(report);
  for (const auto& group : std::span(groups).first(std::min(groups.size(), most_findings))) {
    pieces.push_back(finding_markdown(report, group));
  }
  pieces.push_back(more_text(groups.size(), most_findings, "finding"));
  for (const Fix& fix : report.fixes) {
    pieces.push_back(fmt::format("**Fixed** `{}`: {}\n\n", fix.rule, plain(fix.message)));
  }
  for (const ReportSection& section : sections_of(report, {.is_verbose = true})) {
    pieces.push_back(section_markdown(section));
  }
  for (const std::string& remark : report.remarks) {
    pieces.push_back(plain(remark) + "\n\n");
  }
  return pieces;
}

}  // namespace

std::string findings_markdown(const Report& report) {
  std::string text;
  for (const std::vector<const Finding*>& group : grouped_by_cause(report)) {
    text += finding_markdown(report, group);
  }
  return safe_for_logs(text);
}

std::string to_markdown(std::span<const Report> reports) {
  std::vector<const Report*> order;
  for (const Report& report : reports) {
    order.push_back(&report);
  }
  std::ranges::stable_sort(order, std::greater{}, &Report::status);

  std::string text = fmt::format("## tqlint: {}\n\n", name_of(worst_status(reports)));
  for (const Report* report : order) {
    std::vector<std::string> pieces = details_of(*report);
    pieces.insert(pieces.begin(), headline(*report));
    for (const std::string& raw : pieces) {
      const std::string piece = safe_for_logs(raw);  // Code shows a name as it is.
      if (text.size() + piece.size() > longest_document) {
        return text + "The rest does not fit in a comment; see the full report.\n";
      }
      text += piece;
    }
  }
  text.pop_back();
  return text;
}

}  // namespace tqlint
