#include <array>
#include <map>

#include <fmt/format.h>

#include "lint/rule.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "target/litert_ranks.h"
#include "target/recent_release.h"

namespace tqlint::rank_batch_rule {
namespace {

constexpr std::string_view merge_axes = "Reshape to merge neighbouring axes, and drop those of size 1.";

Finding finding_at(const Model& model, std::span<const Place> operators, Severity severity,
                   std::string_view why) {
  return {.severity = severity,
          .message = fmt::format("{}{} {}", operator_text(model, operators.front()),
                                 and_more(operators.size(), "operator"), why),
          .help = std::string(merge_axes),
          .location = {.op = operators.front()},
          .covers = {operators.begin(), operators.end()}};
}

/// What the repairs left of the user's operators that have too many dimensions, a finding for each kind.
std::vector<Finding> beyond_litert(const Prepared& stage) {
  std::map<std::pair<OpCode, size_t>, std::pair<RankLimit, std::vector<Place>>> kinds;
  for (const Place place : operator_places(stage.deployed->model)) {
    const Operation operation(stage.deployed->model, place);
    const std::optional<RankLimit> limit = broken_rank_limit(operation, stage.config.runtime);
    if (limit && operation.op().origin.exists()) {
      auto& kind = kinds[{operation.code(), rank_of(operation)}];
      kind.first = *limit;
      kind.second.push_back(operation.op().origin);
    }
  }
  std::vector<Finding> findings;
  for (const auto& [key, kind] : kinds) {
    const auto& [limit, operators] = kind;
    constexpr std::array takers{"LiteRT", "the kernel of TensorFlow Lite 2.19",
                                "XNNPACK, LiteRT's default delegate,"};
    Finding& finding = findings.emplace_back(finding_at(
        stage.model, operators, limit.of == RankLimit::Of::old_kernel ? Severity::warning : Severity::error,
        fmt::format("works on {} dimensions, and {} fails on more than {}", key.second,
                    takers.at(static_cast<size_t>(limit.of)), limit.most)));
    if (limit.of == RankLimit::Of::old_kernel) {
      finding.help +=
          fmt::format(" If all your devices have runtime {0} or later, pass --runtime-version {0}.",
                      to_string(recent_release));
    }
    finding.superseded_by = {error_at_its_operators};
  }
  return findings;
}

std::vector<Finding> check(const Prepared& stage) {
  if (traits_of(stage.config.device).has_xnnpack) {
    return beyond_litert(stage);
  }
  std::vector<Finding> findings;
  for (const Stopped& stopped : stopped_operators(stage, {MicroGap::Kind::rank})) {
    findings.push_back(stopped_finding(stage, stopped, std::string(merge_axes)));
  }
  return findings;
}

/// The GPU delegate holds every tensor as batch, height, width and channels, with one batch size for all.
std::vector<Finding> beyond_gpu(const Model& model) {
  const Subgraph& main = model.subgraphs.front();
  const Shape input = main.inputs.empty() ? Shape() : main.tensors[main.inputs.front()].shape;
  const std::vector<Place> of_high_rank = operators_where(
      model, [](const Subgraph& graph, const Operator& op) { return rank_of({graph, op}) > 4; });
  const std::vector<Place> of_other_batch =
      operators_where(model, [&](const Subgraph& graph, const Operator& op) {
        const Operation operation(graph, op);
        const Shape& shape = operation.output().shape;
        return shape.size() > 1 && !input.empty() && shape.front() != input.front() &&
               !operation.data().is_constant();
      });
  std::vector<Finding> findings;
  if (!of_high_rank.empty()) {
    findings.push_back(
        finding_at(model, of_high_rank, Severity::warning,
                   "works on more than the 4 dimensions that the GPU delegate and old kernels take"));
  }
  if (!of_other_batch.empty()) {
    findings.push_back(finding_at(
        model, of_other_batch, Severity::warning,
        fmt::format(
            "has a first dimension other than the input's {}, and the GPU delegate wants one batch size",
            input.front())));
    findings.back().help =
        "Keep the first dimension as it is, and put windows, heads or steps on another axis.";
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "rank-batch",
      .summary = "A tensor's rank or batch size is too high for the target",
      .page =
          {.detects =
               "An operator on more dimensions than its kernel takes. For LiteRT it is an error if the "
               "kernel "
               "or the default delegate fails, and a warning if only old releases do. TFLite Micro "
               "takes at most six, "
               "and for some four or five. The Edge TPU takes sizes above 1 only in the three innermost "
               "dimensions, and Ethos-U55 and U65 at most four dimensions and mostly a batch of 1; "
               "`edgetpu-partition` and `ethosu-constraint` report those, with what they leave to the CPU.",
           .hurts = "TFLite Micro's kernel fails, or writes past its memory. An accelerator leaves the "
                    "operator to the CPU. LiteRT's kernels have limits too, which were four dimensions in "
                    "old releases, and some abort with no message. The GPU delegate takes four dimensions, "
                    "and one batch size throughout.",
           .example = "A channel shuffle that reshapes to five dimensions, or a TimeDistributed layer, "
                      "which folds the steps into the batch.",
           .remedy = "`--fix` merges the axes of most operators that LiteRT refuses. Otherwise export with a "
                     "batch of 1, and keep tensors to four dimensions. For a dilated "
                     "convolution, see `conv-lowering`. A newer runtime may take a higher rank."},
      .messages = {"Tensor has unsupported rank (up to 3 innermost",
                   "Input(s) and Output tensors must not be greater than 4D",
                   "IFM Tensor batch size must be 1",
                   "only supports 1D-5D input|tensor",
                   "does not currently support num dimensions",
                   "input dim should not exceed 4",
                   "dims <= <name> MaxDimensionCount",
                   "Tensor \"<name>\" has bad input dims size: 5.",
                   "Batch size mismatch, expected 1 but got 49",
                   "Batch size is not equal to 1. ... delegate",
                   "Only identical batch dimension is supported",
                   "Only batch size 1 is supported ... delegate|GPU|tflite",
                   "supports for 3 or 4 dimensional tensors only",
                   "Expected a 4D tensor of shape BxHxWxC but got",
                   "op failed to verify that operand 0 has rank at most",
                   "op failed to verify that operand 0 is at most 5-D",
                   "do not have the same shape or broadcastable shapes within the rank 4",
                   "Found too many dimensions in the input array of operation",
                   "unsupported number of shape dimensions (7) in tensor",
                   "Input|Output tensor rank must be <= 4 ... NNAPI|delegate",
                   "TfLiteGpuDelegate Init: Tensor \"<name>\" has bad input dims size: 5.",
                   "TfLiteGpuDelegate Init: Batch size mismatch, expected 1 but got 49",
                   "TfLiteGpuDelegate Init|Prepare: Only identical batch dimension is supported"},
      .command = {"MODEL.tflite", {{"target", "micro"}}},
      .checks = {Check{check}},
      .targets = targets_with([](const TargetTraits& one) { return one.has_xnnpack || one.runs_micro; }),
      .when_asked = beyond_gpu,
  };
}

}  // namespace tqlint::rank_batch_rule
