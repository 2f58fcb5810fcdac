#include "diagram/page_sections.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "diagram/cards.h"
#include "diagram/markup.h"
#include "diagram/palette.h"
#include "report/sections.h"
#include "report/summary.h"
#include "report/wording.h"

namespace tqlint::diagram {
namespace {

/// A browser would break a line between a flag's dashes and its name.
std::string with_whole_flags(std::string_view text) {
  std::string html;
  for (size_t flag = text.find(" --"); flag != std::string_view::npos; flag = text.find(" --")) {
    html += markup_text(text.substr(0, flag + 1));
    text.remove_prefix(flag + 1);
    const std::string_view word = text.substr(0, text.find_first_of(" ="));
    html += fmt::format(R"(<span class="flag">{}</span>)", markup_text(word));
    text.remove_prefix(word.size());
  }
  return html + markup_text(text);
}

std::string element(std::string_view tag, std::string_view text, std::string_view style = {}) {
  const std::string attribute = style.empty() ? "" : fmt::format(R"( class="{}")", style);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, with_whole_flags(text));
}

/// Each line of help is a paragraph, and lines that start with spaces are code.
std::string help_html(std::string_view help) {
  std::string html;
  std::string code;
  const auto end_code = [&] {
    html += code.empty() ? "" : "<pre>" + code + "</pre>";
    code.clear();
  };
  for (const std::string_view line : lines_of(help)) {
    if (line.starts_with(' ')) {
      code += with_whole_flags(line) + "\n";
    } else {
      end_code();
      html += element("p", line, "help");
    }
  }
  end_code();
  return html;
}

std::string place_text(const Finding& finding) {
  const Location& location = finding.location;
  std::string text;
  const auto add = [&](const std::string& part) {
    text += (text.empty() || part.empty() ? "" : ", ") + part;
  };
  add(location.op.exists() ? "operator " + operator_number(location.op) : "");
  add(finding.layer.empty() ? finding.tensor_name : finding.layer);
  add(location.file);
  add(location.sample ? fmt::format("sample {}", *location.sample) : "");
  return text;
}

/// The first finding of its block has the advice that they share.
std::string finding_html(const Finding& finding, const Finding& first, const std::string& node,
                         std::ptrdiff_t row) {
  const std::string_view severity = name_of(finding.severity);
  std::string html =
      fmt::format(R"(<article class="finding {}" data-node="{}" data-row="{}"><h3>)", severity, node, row);
  html += element("span", severity, "badge") + element("code", finding.rule);
  html += finding.fixable ? element("span", "--fix repairs it", "tag") : "";
  html += finding.is_in_baseline ? element("span", "in the baseline", "tag") : "";
  html += "</h3>";
  if (const std::string place = place_text(finding); !place.empty()) {
    html += element(node.empty() ? "p" : "button", place, "place");
  }
  html += element("p", finding.full_message()) +
          help_html(&finding == &first ? finding.full_help() : help_beyond(first, finding));
  if (&finding == &first && !finding.explains.empty()) {
    html += "<details><summary>What other tools say of this</summary>";
    for (const std::string& message : finding.explains) {
      html += element("pre", message);
    }
    html += "</details>";
  }
  return html + "</article>\n";
}

/// The row of a tensor of the user's model, or -1. Of its copies in several types, the coarsest.
std::ptrdiff_t row_of(Place tensor, std::span<const PageRow> rows) {
  const auto found = std::ranges::max_element(rows, {}, [&](const PageRow& row) {
    return std::pair(row.origin == tensor, row.encoding.affine ? row.encoding.affine->scale : 0);
  });
  return tensor.exists() && found != rows.end() && found->origin == tensor ? found - rows.begin() : -1;
}

/// A cell that sorts by `key`, and last if there is none.
std::string number_cell(std::optional<double> key, std::string_view text, std::string_view attributes = {}) {
  if (!key || !std::isfinite(*key)) {
    return R"(<td class="number"></td>)";
  }
  return fmt::format(R"(<td class="number" data-key="{:.6g}"{}>{}</td>)", *key, attributes, text);
}

std::string decibel_cell(std::optional<double> figure, std::string_view attributes = {}) {
  return number_cell(figure, decibels(figure.value_or(0)), attributes);
}

/// A scale has all the digits that its float32 needs, since it may be copied into firmware.
std::string encoding_cells(const Encoding& encoding) {
  const Affine affine = encoding.affine.value_or(Affine{});
  const auto key = [&](double value) { return encoding.affine ? std::optional(value) : std::nullopt; };
  return element("td", name_of(encoding.type), encoding.type == TensorType::FLOAT32 ? "float" : "") +
         number_cell(key(affine.scale), fmt::format("<code>{}</code>", affine.scale)) +
         number_cell(key(affine.zero_point), std::to_string(affine.zero_point));
}

std::string section_html(const ReportSection& section) {
  std::string html = fmt::format(R"(<section data-title="{0}"><h2>{0} {1}</h2>)", section.title,
                                 element("small", section.remark));
  for (const std::string& paragraph : section.paragraphs) {
    html += element("p", paragraph);
  }
  html += R"(<div class="scroll"><table>)";
  for (const Cells& row : section.table) {
    html += "<tr>";
    for (size_t i = 0; i < row.size(); ++i) {
      html += element(&row == section.table.data() ? "th" : "td", row[i],
                      i < section.first_figure ? "" : "number");
    }
    html += "</tr>\n";
  }
  std::string code;
  for (const std::string& line : section.code) {
    code += markup_text(line) + "\n";
  }
  return html + "</table></div>" + (code.empty() ? "" : "<pre>" + code + "</pre>") + "</section>\n";
}

}  // namespace

std::string summary_html(const Report& report) {
  std::string html;
  for (const SummaryLine& line : summary_of(report)) {
    html += element("dt", line.label) + element("dd", line.value,
                                                line.is_command   ? "command"
                                                : line.is_failing ? "failing"
                                                                  : "");
  }
  return html;
}

std::string fixes_html(const Report& report) {
  std::string html;
  for (const Fix& fix : report.fixes) {
    html += fmt::format("<li>{} {}</li>\n", element("code", fix.rule), markup_text(fix.message));
  }
  return html;
}

std::string names_html(const AnnotatedModel& annotated) {
  std::string html;
  std::set<std::string_view> named;
  for (const Place op : operator_places(annotated.model)) {
    if (const Annotation& annotation = annotated.at(op);
        !annotation.unpacks_weights && named.insert(annotation.layer).second) {
      html += fmt::format(R"(<option value="{}" data-node="{}">)", markup_text(annotation.layer),
                          operator_id(op));
    }
  }
  return html;
}

std::string findings_html(const AnnotatedModel& annotated, std::span<const PageRow> rows) {
  const std::vector<Finding>& findings = annotated.report->findings;
  std::vector<std::string> nodes(findings.size());
  for (const Place op : operator_places(annotated.model)) {
    for (const int index : annotated.at(op).findings) {
      nodes[index] = operator_id(op);
    }
  }
  for (const auto& [tensor, indices] : annotated.ports) {
    const bool is_input =
        std::ranges::count(annotated.model.subgraphs[tensor.subgraph].inputs, tensor.index) > 0;
    for (const int index : indices) {
      nodes[index] = port_id(tensor, is_input ? Side::inputs : Side::outputs);
    }
  }
  std::vector<std::vector<const Finding*>> blocks = grouped_by_cause(*annotated.report);
  for (const Finding& finding : findings) {
    if (finding.is_in_baseline) {
      blocks.push_back({&finding});
    }
  }
  std::string html;
  for (const std::vector<const Finding*>& block : blocks) {
    html += R"(<div class="cause">)";
    for (const Finding* finding : block) {
      html += finding_html(*finding, *block.front(), nodes[finding - findings.data()],
                           row_of(finding->location.tensor, rows));
    }
    html += "</div>";
  }
  return html;
}

std::string layers_html(std::span<const PageRow> rows) {
  std::string html;
  for (size_t i = 0; i < rows.size(); ++i) {
    const PageRow& layer = rows[i];
    const Place source = layer.source;
    html += fmt::format(R"(<tr tabindex="0" data-node="{}"{}>)", source.exists() ? operator_id(source) : "",
                        layer.is_conversion ? R"( class="conversion")" : "");
    html += number_cell(static_cast<double>(i),
                        source.exists() && !layer.is_inserted ? operator_number(source) : "");
    html += element("td", layer.type);
    html += fmt::format(R"(<td class="name" title="{}">{}</td>)", markup_text(layer.tensor),
                        markup_text(layer.is_conversion ? layer.tensor : layer.layer));
    html += encoding_cells(layer.encoding);
    html += decibel_cell(
        layer.local_sqnr_db,
        fmt::format(R"( data-colour="{}")", palette::band_of(layer.local_sqnr_db.value_or(0)).colours.fill));
    html += decibel_cell(layer.sqnr_db) + "</tr>\n";
  }
  return html;
}

std::string sections_html(const Report& report) {
  std::string html;
  for (const ReportSection& section : sections_of(report, {.is_verbose = true, .all_layers = true})) {
    html += section.lists_operators ? "" : section_html(section);
  }
  return html;
}

std::string remarks_html(const Report& report) {
  std::string html;
  for (const auto& [finding, reason] : report.suppressed) {
    html +=
        element("li", fmt::format("Suppressed {} ({}): {}", finding.rule, reason, finding.full_message()));
  }
  for (const std::string& remark : report.remarks) {
    html += element("li", remark);
  }
  return report.written.empty() ? html : html + element("li", "Wrote " + report.written + ".");
}

}  // namespace tqlint::diagram
