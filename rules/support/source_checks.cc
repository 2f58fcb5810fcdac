#include "rules/support/source_checks.h"

#include <algorithm>

#include <fmt/format.h>

#include "graphdef/graph.h"

namespace tqlint {
namespace {

constexpr size_t most_findings = 100;

std::vector<Finding> for_report(std::vector<Finding> findings, const SourceGraph& graph) {
  if (findings.size() > most_findings) {
    std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
    findings[most_findings - 1].detail +=
        fmt::format("; {} more like it are not shown", findings.size() - most_findings);
    findings.resize(most_findings);
  }
  for (Finding& finding : findings) {
    finding.location.file = graph.path;
  }
  return findings;
}

}  // namespace

Check<SourceGraph> source_check(std::vector<Finding> (*detect)(const SourceGraph&)) {
  return {[detect](const SourceGraph& graph) { return for_report(detect(graph), graph); }};
}

}  // namespace tqlint
