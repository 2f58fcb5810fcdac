#include "report/wording.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "measure/measurements.h"

namespace tqlint {
namespace {

std::string_view aspect_text(const Change& change) {
  if (change.aspect == Change::Aspect::presence) {
    return std::holds_alternative<std::monostate>(change.before) ? "added" : "removed";
  }
  return traits_of(change.aspect).title;
}

/// Decibels lost. A layer that is new, gone or of another type comes before any figure.
double weight_of(const Change& change) {
  if (change.aspect != Change::Aspect::local_sqnr_db) {
    return 1000;
  }
  return std::get<double>(change.before) - std::get<double>(change.after);
}

/// Findings that agree in all of this share a block.
auto advice_of(const Finding& finding) {
  return std::tie(finding.severity, finding.rule, finding.help, finding.other_ways, finding.explains,
                  finding.fixable);
}

}  // namespace

std::vector<const Finding*> new_findings(const Report& report) {
  std::vector<const Finding*> findings;
  for (const Finding& finding : report.findings) {
    if (!finding.is_in_baseline) {
      findings.push_back(&finding);
    }
  }
  std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
  return findings;
}

std::vector<std::vector<const Finding*>> grouped_by_cause(const Report& report) {
  std::vector<std::vector<const Finding*>> groups;
  std::map<decltype(advice_of(Finding())), size_t> positions;
  for (const Finding* finding : new_findings(report)) {
    const auto is_its_cause = [&](const std::vector<const Finding*>& group) {
      return group.front()->severity == finding->severity && group.front()->rule == report.damage_cause;
    };
    const size_t position =
        finding->rule == "accuracy-loss"
            ? static_cast<size_t>(std::ranges::find_if(groups, is_its_cause) - groups.begin())
            : positions.emplace(advice_of(*finding), groups.size()).first->second;
    (position == groups.size() ? groups.emplace_back() : groups[position]).push_back(finding);
  }
  return groups;
}

std::string help_beyond(const Finding& first, const Finding& later) {
  // The loss's own help only points to its cause.
  return later.rule == first.rule ? "" : fmt::to_string(fmt::join(later.other_ways, "\n"));
}

const std::string& judged_model(const Report& report) {
  return report.compared.empty() ? report.model : report.compared;
}

std::string tally_text(const Report& report) {
  const std::vector<const Finding*> findings = new_findings(report);
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    if (const size_t count = std::ranges::count(findings, severity, &Finding::severity)) {
      counts.push_back(counted(count, name_of(severity)));
    }
  }
  std::vector<std::string> set_aside;
  for (const auto& [count, why] :
       {std::pair(report.findings.size() - findings.size(), "in the baseline"),
        std::pair(report.suppressed.size(), "suppressed"), std::pair(report.ignored_count, "ignored")}) {
    if (count > 0) {
      set_aside.push_back(fmt::format("{} {}", count, why));
    }
  }
  std::string text = listed(counts);
  if (counts.empty()) {
    text = report.baseline ? "no new findings" : "no findings";
  }
  if (report.operator_count) {
    text += " in " + counted(*report.operator_count, "operator");
  }
  return set_aside.empty() ? text : fmt::format("{} ({})", text, fmt::join(set_aside, ", "));
}

const std::string& file_of(const Report& report, const Finding& finding) {
  const Location& location = finding.location;
  return location.op.exists() || location.file.empty() ? report.model : location.file;
}

std::string operator_number(Place op) {
  return op.subgraph > 0 ? fmt::format("{}:{}", op.subgraph, op.index) : std::to_string(op.index);
}

std::string position_text(const Finding& finding) {
  const Location& location = finding.location;
  std::vector<std::string> parts;
  if (location.op.exists()) {
    if (location.op.subgraph > 0) {
      parts.push_back(fmt::format("subgraph {}", location.op.subgraph));
    }
    parts.push_back(fmt::format("operator {}", location.op.index));
    if (!location.file.empty()) {
      parts.push_back("with " + location.file);
    }
  }
  if (location.sample) {
    parts.push_back(fmt::format("sample {}", *location.sample));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string full_text(const Finding& finding) {
  std::string text = printable(finding.full_message());
  std::string place = position_text(finding);
  if (!finding.layer.empty()) {
    place = fmt::format("'{}'{}{}", finding.layer, place.empty() ? "" : ", ", place);
  }
  if (!place.empty()) {
    text += fmt::format("\nAt {}.", printable(place));
  }
  for (const std::string& message : finding.explains) {
    text += fmt::format("\nIt explains: \"{}\"", printable(message));
  }
  for (const std::string help = finding.full_help(); const std::string_view line : lines_of(help)) {
    text += "\n" + printable(line);
  }
  return text;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::string decibel_text(std::optional<double> figure) {
  if (!figure) {
    return "-";
  }
  return *figure >= exact_db ? "exact" : fmt::format("{:.1f}", std::abs(*figure) < 0.05 ? 0 : *figure);
}

std::string percent_text(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", *share * 100) : "";
}

std::vector<size_t> worst_first(const std::vector<LayerRow>& layers) {
  std::vector<size_t> order(layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return layers[i].local_sqnr_db.value_or(1000); });
  return order;
}

std::string size_text(const Report& report) {
  if (!report.float_bytes || !report.quantized_bytes) {
    return "";
  }
  const double share =
      static_cast<double>(*report.quantized_bytes) / static_cast<double>(*report.float_bytes);
  std::vector<std::string> parts;
  for (const auto& [arithmetic, part] : report.arithmetic) {
    parts.push_back(fmt::format("{:.1f}% {}", 100 * part, arithmetic));
  }
  return fmt::format("{} in float, {} quantized ({:.0f}%).", byte_count(*report.float_bytes),
                     byte_count(*report.quantized_bytes), share * 100) +
         (parts.size() > 1 ? fmt::format(" Multiply-adds: {}.", listed(parts)) : "");
}

std::string source_text(const DataRow& data) {
  return fmt::format("{} of {} for '{}'{}{}", counted(data.samples, "sample"), data.file, data.input,
                     data.steps.empty() ? "" : ": ", fmt::join(data.steps, ", then "));
}

std::string held_out_text(const Report& report) {
  const bool has_eval = std::ranges::any_of(report.data, &DataRow::is_evaluation);
  return fmt::format(
      "Tuned on {}, and measured on {} that tuning did not see.{}",
      counted(report.tuning_samples.value_or(0), "sample"), report.evaluation_samples.value_or(0),
      has_eval ? ""
               : " They also set the ranges, so new data may clip more. Pass --eval to measure on others.");
}

std::vector<std::string> change_cells(const Change& change) {
  return {std::string(name_of(change.part)), change.name, std::string(aspect_text(change)),
          value_text(change.aspect, change.before), value_text(change.aspect, change.after)};
}

std::vector<const Change*> main_changes(const std::vector<Change>& changes) {
  std::vector<const Change*> shown;
  std::vector<const Change*> layers;
  for (const Change& change : changes) {
    (change.part == Change::Part::layer ? layers : shown).push_back(&change);
  }
  std::ranges::stable_sort(layers, std::greater{}, [](const Change* change) { return weight_of(*change); });
  shown.insert(shown.end(), layers.begin(), layers.end());
  return shown;
}

}  // namespace tqlint
