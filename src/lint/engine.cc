#include "lint/engine.h"

#include <algorithm>

#include "lint/context.h"

namespace tqlint {
namespace {

/// FNV-1a, which unlike std::hash is the same everywhere.
uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  }
  return hash;
}

/// Built from names and not from indices or figures, so that it survives retraining.
std::string fingerprint_of(const Finding& finding, std::span<const Finding> earlier) {
  const std::string& place = finding.layer.empty() ? finding.tensor_name : finding.layer;
  for (int repeat = 0;; ++repeat) {
    const uint64_t hash = stable_hash(fmt::format("{}\n{}\n{}", finding.rule, place, repeat));
    std::string fingerprint = fmt::format("{:016x}", hash);
    if (std::ranges::count(earlier, fingerprint, &Finding::fingerprint) == 0) {
      return fingerprint;
    }
  }
}

void run_rule(const Rule& rule, Subject& subject) {
  for (Finding& finding : rule.check(subject)) {
    finding.rule = rule.id;
    add_context(subject.model, finding);
    finding.fingerprint = fingerprint_of(finding, subject.findings);
    subject.findings.push_back(std::move(finding));
  }
}

}  // namespace

void run_rules(std::span<const Rule> rules, Stage stage, Subject& subject) {
  for (const Rule& rule : rules) {
    if (rule.stage == stage && !rule.reads_failure && rule.check != nullptr) {
      run_rule(rule, subject);
    }
  }
}

void run_failure_rules(std::span<const Rule> rules, Subject& subject) {
  for (const Rule& rule : rules) {
    if (rule.reads_failure) {
      run_rule(rule, subject);
    }
  }
}

bool is_explained(const Subject& subject, Place op) {
  return op.exists() && std::ranges::any_of(subject.findings, [&](const Finding& finding) {
           const bool concerns_it = finding.location.op == op || std::ranges::count(finding.covers, op) > 0;
           return finding.severity == Severity::error && concerns_it;
         });
}

}  // namespace tqlint
