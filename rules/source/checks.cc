#include "rules/source/checks.h"

#include <algorithm>

#include <fmt/core.h>

#include "graphdef/graph.h"

namespace tqlint {
namespace {

constexpr size_t most_findings = 100;

template <auto Detect>
std::vector<Finding> check(const Subject& subject) {
  std::vector<Finding> findings = Detect(*subject.source);
  if (findings.size() > most_findings) {
    std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
    findings[most_findings - 1].message +=
        fmt::format("; {} more like it are not shown", findings.size() - most_findings);
    findings.resize(most_findings);
  }
  for (Finding& finding : findings) {
    finding.location.file = subject.source->path;
  }
  return findings;
}

}  // namespace

std::span<const Rule> source_rules() {
  static const std::vector<Rule> rules = {
      {.id = "rnn-loop", .stage = Stage::source, .check = check<check_source_loops>},
      {.id = "conv-lowering", .stage = Stage::source, .check = check<check_source_dilation>},
      {.id = "gather-index-type", .stage = Stage::source, .check = check<check_source_gathers>},
      {.id = "training-ops", .stage = Stage::source, .check = check<check_source_training>},
      {.id = "flex-op", .stage = Stage::source, .check = check<check_source_operators>},
  };
  return rules;
}

}  // namespace tqlint
