#include "lint/engine.h"

#include <algorithm>

#include "base/text.h"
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

std::vector<std::string> operator_scopes(const Model& model) {
  std::vector<std::string> names;
  for (const Place op : operator_places(model)) {
    names.push_back(operator_scope(model.subgraphs[op.subgraph], model.op(op)));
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

/// Saved fingerprints go by the scope, also where the layer has a better name.
std::string scope_of(const Model& model, const Finding& finding) {
  const Place op = finding.location.op;
  const bool is_operators =
      op.exists() && finding.layer == layer_name(model.subgraphs[op.subgraph], model.op(op));
  return is_operators ? operator_scope(model.subgraphs[op.subgraph], model.op(op)) : finding.layer;
}

/// Made of stable names, with no index or figure, so that it survives retraining and renumbering.
/// `repeat` counts on from one call for a place to the next.
std::string fingerprint_of(std::string_view rule, std::string_view place, const std::set<std::string>& taken,
                           int& repeat) {
  for (;; ++repeat) {
    std::string fingerprint =
        fmt::format("{:016x}", stable_hash(fmt::format("{}\n{}\n{}", rule, place, repeat)));
    if (!taken.contains(fingerprint)) {
      return fingerprint;
    }
  }
}

}  // namespace

std::string lacks_target(const Rule& rule, Target target) {
  if (rule.targets.empty() || std::ranges::count(rule.targets, target) > 0) {
    return "";
  }
  std::vector<std::string> names(rule.targets.size());
  std::ranges::transform(rule.targets, names.begin(), [](Target one) { return traits_of(one).name; });
  return "the target is not " + listed(names, "or");
}

void add_findings(const Rule& rule, std::vector<Finding> findings, const Model& model, LintResults& results,
                  bool are_results) {
  if (findings.empty()) {
    return;
  }
  add_context(model, findings);
  const StableNames scopes(operator_scopes(model));
  const StableNames tensors(tensor_names(model));
  std::set<std::string> taken;
  for (const Finding& earlier : results.findings) {
    taken.insert(earlier.fingerprint);
  }
  std::map<std::string, int> repeats;
  for (Finding& finding : findings) {
    finding.rule = rule.id;
    std::ranges::copy(rule.superseded_by, std::back_inserter(finding.superseded_by));
    // A result or a limit is the whole model's: the layer that it points at is only the worst this time.
    std::string place;
    if (!are_results && finding.limits.empty()) {
      place = finding.layer.empty() ? tensors(finding.tensor_name) : scopes(scope_of(model, finding));
      for (const Place op : operators_of(finding)) {
        ++finding.causes[valid_utf8(name_of(model.op(op)))];
      }
    }
    finding.fingerprint = fingerprint_of(rule.id, place, taken, repeats[place]);
    taken.insert(finding.fingerprint);
    results.findings.push_back(std::move(finding));
  }
}

}  // namespace tqlint
