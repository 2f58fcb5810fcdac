#include "report/text.h"

#include <algorithm>

#include "base/text.h"
#include "report/status.h"
#include "report/text_findings.h"
#include "report/text_tables.h"

namespace tqlint {
namespace {

std::string size_text(const Report& report) {
  if (!report.float_bytes || !report.quantized_bytes) {
    return "";
  }
  const double share =
      static_cast<double>(*report.quantized_bytes) / static_cast<double>(*report.float_bytes);
  return fmt::format("Size: {} in float, {} quantized ({:.0f}%).\n", byte_count(*report.float_bytes),
                     byte_count(*report.quantized_bytes), share * 100);
}

std::string verdict(const Report& report, const Terminal& terminal) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    if (const size_t count = std::ranges::count(report.findings, severity, &Finding::severity)) {
      counts.push_back(counted(count, name_of(severity)));
    }
  }
  const std::string& model = report.compared.empty() ? report.model : report.compared;
  const Ink ink = report.status == Status::passed ? Ink::green : Ink::red;
  std::string text =
      fmt::format("{}: {}, with {} in {}.", printable(model), paint(terminal, ink, name_of(report.status)),
                  counts.empty() ? "no findings" : listed(counts),
                  counted(report.operator_count.value_or(0), "operator"));
  if (!report.written.empty()) {
    text += fmt::format(" Wrote {}.", printable(report.written));
  }
  return text + "\n";
}

}  // namespace

std::string to_text(const Report& report, const Terminal& terminal, bool all_layers) {
  std::string text = findings_text(report, terminal);
  text += data_text(report, terminal);
  text += layers_text(report, terminal, all_layers);
  text += outputs_text(report, terminal);
  text += interface_text(report, terminal);
  text += size_text(report);
  for (const std::string& remark : report.remarks) {
    text += wrap(terminal, remark, 0, "  ") + "\n";
  }
  return report.status == Status::error ? text : text + verdict(report, terminal);
}

}  // namespace tqlint
