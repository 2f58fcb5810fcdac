#include "lint/engine.h"

#include <algorithm>

#include "lint/context.h"
#include "lint/stable_names.h"
#include "model/layer_name.h"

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

std::vector<std::string> layer_names(const Model& model) {
  std::vector<std::string> names;
  for (const Place op : operator_places(model)) {
    names.push_back(layer_name(model.subgraphs[op.subgraph], model.op(op)));
  }
  return names;
}

std::vector<std::string> tensor_names(const Model& model) {
  std::vector<std::string> names;
  for (const Place tensor : tensor_places(model)) {
    names.push_back(model.tensor(tensor).name);
  }
  return names;
}

/// Made of stable names, with no index or figure, so that it survives retraining and renumbering.
std::string fingerprint_of(std::string_view rule, std::string_view place,
                           const std::set<std::string>& taken) {
  for (int repeat = 0;; ++repeat) {
    std::string fingerprint =
        fmt::format("{:016x}", stable_hash(fmt::format("{}\n{}\n{}", rule, place, repeat)));
    if (!taken.contains(fingerprint)) {
      return fingerprint;
    }
  }
}

}  // namespace

void add_findings(const Rule& rule, std::vector<Finding> findings, Subject& subject) {
  if (findings.empty()) {
    return;
  }
  const StableNames layers(layer_names(subject.model));
  const StableNames tensors(tensor_names(subject.model));
  std::set<std::string> taken;
  for (const Finding& earlier : subject.findings) {
    taken.insert(earlier.fingerprint);
  }
  for (Finding& finding : findings) {
    finding.rule = rule.id;
    add_context(subject.model, finding);
    // A result is the whole model's: the layer that it points at is only the worst with these weights.
    std::string place;
    if (rule.stage != Stage::result) {
      place = finding.layer.empty() ? tensors(finding.tensor_name) : layers(finding.layer);
    }
    finding.fingerprint = fingerprint_of(rule.id, place, taken);
    taken.insert(finding.fingerprint);
    subject.findings.push_back(std::move(finding));
  }
}

void run_rules(std::span<const Rule> rules, Stage stage, Subject& subject) {
  subject.stages_run.insert(stage);
  for (const Rule& rule : rules) {
    if (rule.stage == stage && !rule.reads_failure && rule.check != nullptr) {
      add_findings(rule, rule.check(subject), subject);
    }
  }
}

void run_failure_rules(std::span<const Rule> rules, Subject& subject) {
  for (const Rule& rule : rules) {
    if (rule.reads_failure) {
      add_findings(rule, rule.check(subject), subject);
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
