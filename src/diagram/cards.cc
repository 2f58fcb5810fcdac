#include "diagram/cards.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "diagram/markup.h"
#include "diagram/palette.h"
#include "lint/context.h"
#include "ops/table.h"
#include "report/summary.h"
#include "report/wording.h"

namespace tqlint::diagram {
namespace {

constexpr size_t name_width = 34;
constexpr size_t text_width = 52;
constexpr size_t heading_width = 100;
constexpr size_t most_paragraph_lines = 7;
constexpr size_t most_help_lines = 6;  ///< Each is a paragraph, or a line of code.
constexpr size_t most_findings_on_a_card = 3;
constexpr size_t most_unplaced_findings = 8;
constexpr size_t most_kinds_named = 2;

std::string name_text(std::string_view name) {
  return label_text(shortened(printable(name), name_width));
}

std::string font(std::string_view colour, int size, std::string_view markup) {
  return fmt::format(R"(<font color="{}" point-size="{}">{}</font>)", colour, size, markup);
}

std::string bold(std::string_view markup) {
  return fmt::format("<b>{}</b>", markup);
}

std::string row(std::string_view markup, std::string_view fill = {}) {
  const std::string filling = fill.empty() ? "" : fmt::format(R"( bgcolor="{}" cellpadding="3")", fill);
  return fmt::format(R"(<tr><td colspan="2" align="left" balign="left"{}>{}</td></tr>)", filling, markup);
}

std::string split_row(std::string_view left, std::string_view right) {
  return fmt::format(R"(<tr><td align="left">{}</td><td align="right">{}</td></tr>)", left, right);
}

std::string table(std::string_view rows) {
  return fmt::format(R"(<table border="0" cellspacing="0" cellpadding="1">{}</table>)", rows);
}

std::string paragraph(std::string_view text, size_t width) {
  std::string markup;
  for (const std::string& line : wrapped(text, width, most_paragraph_lines)) {
    markup += (markup.empty() ? "" : "<br/>") + label_text(line);
  }
  return markup.empty() ? label_text("") : markup;
}

std::string tag_row(palette::Colours colours, std::string_view text) {
  return row(font(colours.ink, 9, bold(label_text(text))), colours.fill);
}

std::string finding_title(const Finding& finding) {
  return fmt::format("{}: {}{}", name_of(finding.severity), finding.rule,
                     finding.is_in_baseline ? " (in the baseline)" : "");
}

std::string remedy_rows(const Finding& finding, size_t width) {
  std::string rows =
      finding.fixable ? row(font(palette::good, 9, bold("--fix repairs this.")), palette::remedy) : "";
  const std::string help = finding.full_help();
  const std::vector<std::string_view> lines = lines_of(help);
  for (size_t i = 0; i < std::min(most_help_lines, lines.size()); ++i) {
    const std::string_view line = lines[i].substr(std::min(lines[i].size(), lines[i].find_first_not_of(' ')));
    const bool is_code = line.size() < lines[i].size();
    const std::string text = paragraph((i == 0 ? "Help: " : "") + std::string(line), width);
    rows += row(font(palette::ink, 9, is_code ? bold(text) : text), palette::remedy);
  }
  return lines.size() > most_help_lines
             ? rows + row(font(palette::faint, 9, "The report has the rest."), palette::remedy)
             : rows;
}

/// Past `most` findings, one title stands for the rest. A note gets only its title, so as not to draw the
/// eye.
std::string callout_rows(const AnnotatedModel& annotated, std::vector<int> findings, size_t most,
                         size_t width = text_width) {
  std::ranges::stable_sort(findings, std::greater(),
                           [&](int index) { return annotated.finding(index).severity; });
  std::string rows;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = annotated.finding(findings[i]);
    if (i == most) {
      const size_t others = findings.size() - most - 1;
      return rows +
             tag_row(palette::of(finding.severity),
                     finding_title(finding) + (others > 0 ? fmt::format(", and {} more", others) : ""));
    }
    rows += tag_row(palette::of(finding.severity), finding_title(finding));
    if (finding.severity > Severity::note) {
      rows += row(font(palette::ink, 9, paragraph(finding.full_message(), width)), palette::paper) +
              remedy_rows(finding, width);
    }
  }
  return rows;
}

/// "12 CONV_2D, 8 ADD and 3 more". Operators that only move values come last.
std::string census(const Model& model, const LayerGroup& group, size_t most_named) {
  std::map<std::string, std::pair<bool, size_t>> counts;
  for (const int index : group.operators) {
    const Operator& op = model.op({group.subgraph, index});
    auto& [computes, count] = counts[name_of(op)];
    computes = !only_moves(op);
    ++count;
  }
  std::vector<std::pair<std::string, std::pair<bool, size_t>>> kinds(counts.begin(), counts.end());
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& kind) { return kind.second; });
  kinds.resize(std::min(kinds.size(), most_named));
  std::string text;
  size_t others = group.operators.size();
  for (const auto& [kind, tally] : kinds) {
    text += (text.empty() ? "" : ", ") + (tally.second > 1 ? fmt::format("{} {}", tally.second, kind) : kind);
    others -= tally.second;
  }
  return others > 0 ? fmt::format("{} and {} more", text, others) : text;
}

/// What a group is, in a line.
std::string contents_text(const AnnotatedModel& annotated, const LayerGroup& group) {
  if (group.layers > 1) {
    return counted(group.operators.size(), "operator");
  }
  if (!group.kind.empty()) {
    return group.kind;
  }
  const std::string text = census(annotated.model, group, most_kinds_named);
  return length_of(text) > name_width ? census(annotated.model, group, 1) : text;
}

std::string tensor_text(const Tensor& tensor) {
  const std::string shape = shape_text(tensor);
  return tensor.type == TensorType::FLOAT32 ? shape : shape + " " + name_of(tensor.type);
}

/// The first output that is read: a loop has several that are not.
std::string output_text(const AnnotatedModel& annotated, Place op) {
  const std::vector<int>& outputs = annotated.model.op(op).outputs;
  const auto shown = std::ranges::min_element(
      outputs, {}, [&](int tensor) { return annotated.links[op.subgraph].consumers[tensor].empty(); });
  return outputs.empty() ? "" : tensor_text(annotated.model.tensor({op.subgraph, *shown}));
}

bool is_float_island(const AnnotatedModel& annotated, const Digest& digest) {
  return annotated.has_integer_activations && digest.schemes.contains(name_of(TensorType::FLOAT32));
}

/// The colour and the width of a node's outline.
std::string outline(const AnnotatedModel& annotated, const LayerGroup& group) {
  const auto pen = [](std::string_view colour, double width) {
    return fmt::format(R"(color="{}" penwidth={})", colour, width);
  };
  if (const std::optional<Severity> worst = annotated.worst_of(group.findings)) {
    return pen(palette::of(*worst).fill, worst == Severity::note ? 1.2 : 2.5);
  }
  if (const std::optional<Severity> worst = annotated.worst_of(group.covered_by); worst > Severity::note) {
    return pen(palette::of(*worst).fill, 1.2);
  }
  if (group.is_focused) {
    return pen(palette::ink, 2);
  }
  return is_float_island(annotated, group) ? pen(palette::good, 1.6) : pen(palette::line, 0.8);
}

std::vector<std::string> details_of(const AnnotatedModel& annotated, const LayerGroup& group) {
  std::vector<std::string> details{group.name + (group.last_name.empty() ? "" : " to " + group.last_name),
                                   census(annotated.model, group, group.operators.size())};
  if (const Operator& op = annotated.model.op(group.last()); !op.outputs.empty()) {
    details.push_back("tensor " + annotated.model.tensor({group.subgraph, op.outputs.front()}).name);
  }
  for (const std::string& reason : std::set(group.cpu_reasons.begin(), group.cpu_reasons.end())) {
    details.push_back("on the CPU, because " + reason);
  }
  for (const int index : group.findings) {
    details.push_back(finding_title(annotated.finding(index)) + ": " +
                      annotated.finding(index).full_message());
  }
  for (const int index : group.covered_by) {
    details.push_back("same cause as the " + finding_title(annotated.finding(index)));
  }
  return details;
}

std::string_view role_of(Side side) {
  return side == Side::inputs ? "input" : "output";
}

std::string verdict_rows(const AnnotatedModel& annotated) {
  const Report& report = *annotated.report;
  const std::string_view ink =
      report.status == Status::passed ? palette::good : palette::of(Severity::error).fill;
  std::string rows = row(
      font(ink, 13,
           bold(fmt::format("{}: {}", name_text(file_name(judged_model(report))), name_of(report.status)))));
  rows += row(font(palette::ink, 10, paragraph(verdict_text(report), heading_width)));
  for (const SummaryLine& line : summary_of(report)) {
    const std::string text = paragraph(line.label + ": " + line.value, heading_width);
    rows += row(font(palette::ink, 9, line.is_command ? bold(text) : text));
  }
  return rows + callout_rows(annotated, annotated.unplaced, most_unplaced_findings, heading_width);
}

std::string legend_rows(const AnnotatedModel& annotated, const std::vector<LayerGroup>& groups) {
  const auto any = [&](auto test) { return std::ranges::any_of(groups, test); };
  const bool has_figures = any([](const LayerGroup& group) { return group.own_db.has_value(); });
  std::string rows;
  if (has_figures) {
    std::string cells =
        "<td>" + font(palette::faint, 9, "A layer's own SQNR in dB, higher is better: ") + "</td>";
    for (const auto& [from_db, name, colours] : palette::bands) {
      cells += fmt::format(R"(<td bgcolor="{}" cellpadding="3">{}</td>)", colours.fill,
                           font(colours.ink, 9, name));
    }
    rows += row(R"(<table border="0" cellspacing="1" align="left"><tr>)" + cells + "</tr></table>");
  }
  std::string notes;
  if (any([](const LayerGroup& group) { return group.layers > 1; })) {
    notes += has_figures ? "Double outline: several layers, with the worst one's SQNR. "
                         : "Double outline: several layers. ";
  }
  if (any([&](const LayerGroup& group) { return is_float_island(annotated, group); })) {
    notes += "Dashed: not quantized, or only in part. ";
  }
  if (any([&](const LayerGroup& group) {
        return group.findings.empty() && annotated.worst_of(group.covered_by) > Severity::note;
      })) {
    notes += "Thin red or amber outline: the same cause as a finding.";
  }
  return notes.empty() ? rows : rows + row(font(palette::faint, 9, paragraph(notes, heading_width)));
}

}  // namespace

std::string operator_id(Place op) {
  return fmt::format("op_{}_{}", op.subgraph, op.index);
}

std::string port_id(Place tensor, Side side) {
  return fmt::format("{}_{}_{}", role_of(side), tensor.subgraph, tensor.index);
}

Card group_card(const AnnotatedModel& annotated, const LayerGroup& group) {
  const bool is_float = is_float_island(annotated, group);
  palette::Colours colours{is_float ? palette::remedy : palette::paper, palette::ink};
  if (group.own_db && !(is_float && group.schemes.size() == 1)) {
    colours = palette::band_of(*group.own_db).colours;
  }
  const auto small = [&](std::string_view markup) { return font(colours.ink, 9, markup); };

  const Place first = group.first();
  const bool is_single = group.operators.size() == 1;
  const std::string numbers =
      operator_number(first) + (is_single ? "" : fmt::format("-{}", group.last().index));
  std::string rows = row(font(colours.ink, 10, bold(name_text(group.name))));
  if (!group.last_name.empty()) {
    rows += row(font(colours.ink, 10, "to " + bold(name_text(group.last_name))));
  }
  rows += split_row(small(label_text(shortened(printable(contents_text(annotated, group)), text_width))),
                    font(colours.ink, 8, "&#160; #" + numbers));
  const std::string loss = group.own_db ? " " + decibels(*group.own_db) : "";
  rows += split_row(small(name_text(output_text(annotated, group.last()))),
                    small(bold(fmt::format("&#160; {}{}", fmt::join(group.schemes, ", "), loss))));
  if (const size_t count = group.cpu_reasons.size(); count > 0) {
    rows += tag_row(palette::port, is_single ? "on the CPU" : fmt::format("{} on the CPU", count));
  }
  rows += callout_rows(annotated, group.findings, group.layers > 1 ? 0 : most_findings_on_a_card);

  return {.id = is_single ? operator_id(first)
                          : fmt::format("fold_{}_{}_{}", first.subgraph, first.index, group.last().index),
          .attributes = fmt::format(R"(style="rounded,filled{}" peripheries={} fillcolor="{}" {} label=<{}>)",
                                    is_float ? ",dashed" : "", group.layers > 1 ? 2 : 1, colours.fill,
                                    outline(annotated, group), table(rows)),
          .details = details_of(annotated, group)};
}

Card port_card(const AnnotatedModel& annotated, const Port& port, Side side) {
  const Tensor& tensor = annotated.model.tensor(port.tensor);
  const std::string_view ink = palette::port.ink;
  std::string rows = row(font(ink, 10, bold(name_text(port.name))));
  rows += row(font(ink, 9, fmt::format("{} {}", role_of(side), name_text(tensor_text(tensor)))));
  for (const JudgedOutput& output : annotated.report->judged) {
    if (side == Side::outputs && output.port.name == port.name && output.port.tensor == tensor.name) {
      rows += row(font(ink, 9, bold(paragraph(accuracy_text(output), name_width))));
    }
  }
  rows += callout_rows(annotated, annotated.ports.at(port.tensor), most_findings_on_a_card);
  return {.id = port_id(port.tensor, side),
          .attributes = fmt::format(R"(style="rounded,filled" color="{0}" fillcolor="{0}" label=<{1}>)",
                                    palette::port.fill, table(rows)),
          .details = {"tensor " + tensor.name}};
}

Card connector_card(size_t number, size_t column) {
  const std::string letter =
      static_cast<char>('A' + (number % 26)) + (number < 26 ? "" : std::to_string(number / 26));
  return {.id = fmt::format("connector_{}_{}", number, column),
          .attributes = fmt::format(
              R"(shape=circle fixedsize=true height=0.28 color="{}" fontcolor="{}" fontsize=9 label={})",
              palette::line, palette::faint, letter)};
}

std::string box_attributes(const std::string& title) {
  return fmt::format(R"(class="box" style="rounded,filled" fillcolor="{0}" color="{0}" margin=8 label=<{1}>)",
                     palette::box,
                     font(palette::faint, 9, bold(label_text(shortened(printable(title), text_width)))));
}

std::string heading_label(const AnnotatedModel& annotated, const std::vector<LayerGroup>& groups,
                          bool with_verdict) {
  return table((with_verdict ? verdict_rows(annotated) : "") + legend_rows(annotated, groups) +
               row(font(palette::ink, 9, label_text(""))));
}

}  // namespace tqlint::diagram
