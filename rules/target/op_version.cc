#include <algorithm>
#include <map>

#include "lint/rule.h"
#include "quantize/versions.h"
#include "rules/support/operators.h"
#include "target/oldest_runtime.h"
#include "target/recent_release.h"
#include "target/targets.h"

namespace tqlint::op_version_rule {
namespace {

constexpr Release any_release{.major = 99};

/// The newest version of an operator that a release loads; 0 if it has none.
int newest_version(OpCode code, Release release) {
  constexpr int highest_tried = 32;
  int newest = 0;
  for (int version = 1; version <= highest_tried; ++version) {
    const std::optional<Release> first = first_release(code, version);
    newest = first && *first <= release ? version : newest;
  }
  return newest;
}

/// Operators of one kind and version, which a runtime refuses alike.
using Refused = std::map<std::pair<OpCode, int>, std::vector<Place>>;

Refused refused_operators(const Prepared& stage, const Model& model) {
  Refused refused;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    const std::optional<Release> first = first_release(op.code, op.version);
    const bool is_too_new =
        first ? *first > stage.config.runtime
              : op.code != OpCode::CUSTOM && op.version > newest_version(op.code, any_release);
    if (is_too_new) {
      refused[{op.code, op.version}].push_back(place);
    }
  }
  return refused;
}

/// Then no --runtime-version helps.
bool is_limited_by_compiler(const Config& config) {
  return traits_of(config.device).newest_release == config.runtime;
}

std::string help_for(const Prepared& stage, const Model& model, const std::vector<Place>& alike) {
  const Operator& op = model.op(alike.front());
  const Release runtime = stage.config.runtime;
  const int newest = newest_version(op.code, runtime);
  const std::string upgrade = is_limited_by_compiler(stage.config)
                                  ? "A newer runtime does not help, so "
                                  : fmt::format(
                                        "The whole file needs {0}. If all your devices have that runtime, "
                                        "pass --runtime-version {0}. Otherwise ",
                                        to_string(oldest_runtime(model).value_or(runtime)));
  if (newest == 0) {
    return upgrade + fmt::format("do without {}, which {} lacks.", name_of(op), to_string(runtime));
  }
  return upgrade + fmt::format("drop the type or option that raises the version: {} loads up to {}.",
                               to_string(runtime), newest);
}

Finding finding_for(const Prepared& stage, const Model& model, const std::vector<Place>& alike) {
  const Operator& op = model.op(alike.front());
  // The draft renames a tensor that stays in float.
  const bool is_users =
      op.origin.exists() && stage.deployed->layout && stage.model.op(op.origin).code == op.code;
  const std::string culprits =
      (is_users ? operator_text(stage.model, op.origin) : operator_text(model, alike.front())) +
      and_more(alike.size(), "layer");
  const std::string what = fmt::format("{} is version {}", culprits, op.version);
  Finding finding{.explains = {fmt::format("Didn't find op for builtin opcode '{}' version '{}'", name_of(op),
                                           op.version)},
                  .location = {.op = op.origin},
                  .causes = {{fmt::format("version {}", op.version), alike.size()}}};
  if (const std::optional<Release> first = first_release(op.code, op.version)) {
    finding.message = fmt::format(
        "{}, which needs TensorFlow Lite {}, and {} {}", what, to_string(*first),
        is_limited_by_compiler(stage.config) ? "the target's compiler stops at" : "--runtime-version is",
        to_string(stage.config.runtime));
    finding.help = help_for(stage, model, alike);
    return finding;
  }
  finding.severity = stage.config.runtime > recent_release ? Severity::warning : Severity::error;
  finding.message = what + ", which is newer than any release that tqlint knows";
  finding.help = fmt::format(
      "Convert the model again with a released converter. If your runtime is newer than {} and has it, pass "
      "its --runtime-version.",
      to_string(recent_release));
  if (newest_version(op.code, any_release) == 0) {
    finding.message =
        culprits + " has no kernel in any release of LiteRT that tqlint knows, in float or in integers";
  }
  if (op.code > OpCode::MAX) {
    finding.explains = {fmt::format("Op builtin_code out of range: {}.", static_cast<int>(op.code))};
  }
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  if (traits_of(stage.config.device).runs_micro) {
    return {};  // TFLite Micro ignores versions.
  }
  const Model& model = stage.deployed->model;
  std::vector<Finding> findings;
  for (const auto& [kind, alike] : refused_operators(stage, model)) {
    findings.push_back(finding_for(stage, model, alike));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "op-version",
      .summary = "An operator's version is newer than the runtime or the compiler",
      .page =
          {.detects = "Each operator is stored with a version, which its types and options raise. A runtime "
                      "loads only the versions that it knows. It is an error if the file, or for a float "
                      "model the graph as it will be written, holds one that is newer than "
                      "`--runtime-version`. So is a version or a builtin that no known release loads, unless "
                      "`--runtime-version` is newer than them all.",
           .hurts = "The file does not load: the runtime is older than that version, or than the operator "
                    "itself. FULLY_CONNECTED 9 and 12 "
                    "are dynamic-range forms, so they also mean that the model is not full integer: see "
                    "`hybrid`. Current TFLite Micro ignores versions, so there the operator is simply not "
                    "registered: see `micro-op-missing`.",
           .example =
               "A TRANSPOSE_CONV with a fused activation is version 4, which needs TensorFlow Lite 2.13 and "
               "which the Edge TPU compiler 16 refuses. A resize with half-pixel centres is version 3.",
           .remedy = "Upgrade the runtime, or drop the option that raises the version. `--runtime-version` "
                     "keeps tqlint from choosing an integer form that is too new. On an Edge TPU, libedgetpu "
                     "and the interpreter must also be of one release."},
      .messages = {"Didn't find op for builtin opcode '<op>' version '12'.",
                   "Are you using an old TFLite binary with a newer model?",
                   "Op builtin_code out of range: 250.", "Operation version not supported",
                   "Max version supported: 2. Requested version 3.", "Unsupported data type 14 in tensor",
                   "Package requires runtime version (14), which is newer than this runtime version (13).",
                   "Unsupported data type in custom op handler",
                   "Metadata schema version <name> is smaller than the minimum version",
                   "ellipsis|axis_mask is not implemented yet."},
      .general_messages = {"Model could not be parsed", "Registration failed. ... tflite|lite|interpreter",

                           "Unsupported builtin op|code ... tflite|lite|litert",
                           "!= <name> EdgeTpuDelegateForCustomOp) failed to prepare"},
      .command = {"MODEL.tflite", {{"runtime-version", "2.4"}}},
      .superseded_by = {error_at_its_operators},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::op_version_rule
