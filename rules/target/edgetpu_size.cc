#include "base/text.h"
#include "lint/rule.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/operators.h"
#include "rules/target/cpu_causes.h"
#include "target/edgetpu/memory.h"

namespace tqlint::edgetpu_size_rule {
namespace {

constexpr std::string_view too_large = "Compilation failed due to large activation tensors in model.";

std::optional<Finding> large_activations(const Prepared& stage) {
  const std::vector<Place> operators = oversized_operators(*stage.deployed->fit);
  if (operators.empty()) {
    return std::nullopt;
  }
  const Model& model = stage.deployed->fit->model;
  const Operation largest(model, operators.front());
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}{} writes {}, which is {}", operator_text(model, operators.front()),
                             and_more(operators.size(), "operator"), to_string(largest.output().shape),
                             counted(size_of(largest.output()), "element")),
      .detail =
          fmt::format(". Above {} for such an operator, the Edge TPU compiler may fail or leave it to the "
                      "CPU",
                      counted(most_trusted_elements(largest.code()), "element")),
      .help =
          "The true limit is not published, so try the compiler first. If it fails, lower the input size or "
          "the number of classes." +
          (!stage.deployed->layout
               ? ""
               : extraction_advice(stage.model, stage.prepared, origins_of(stage, operators))),
      .explains = {std::string(too_large)},
      .location = {.op = largest.op().origin},
      .covers = origins_of(stage, operators)};
}

std::optional<Finding> streamed_weights(const Prepared& stage) {
  const size_t bytes = mapped_weight_bytes(*stage.deployed->fit);
  if (bytes <= edgetpu_cache_bytes) {
    return std::nullopt;
  }
  const size_t chips = (bytes + edgetpu_cache_bytes - 1) / edgetpu_cache_bytes;
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("the mapped layers have {} of weights, and the Edge TPU caches about {}",
                             byte_count(bytes), byte_count(edgetpu_cache_bytes)),
      .detail = fmt::format(". The other {} are sent from the host on every run",
                            byte_count(bytes - edgetpu_cache_bytes)),
      .help = fmt::format("The model still runs, but more slowly. Use a narrower one, or share it among {0} "
                          "Edge TPUs:\n  edgetpu_compiler --num_segments={0} INT8.tflite",
                          chips),
      .explains = {"Off-chip memory used for streaming uncached model parameters"}};
}

std::vector<Finding> check(const Prepared& stage) {
  return those_found({large_activations(stage), streamed_weights(stage)});
}

}  // namespace

Rule rule() {
  return {
      .id = "edgetpu-size",
      .summary = "An activation or the weights are too large for the Edge TPU",
      .page = {.detects = "A concatenation, reshape, transpose or resize with an output of more than 0.8 "
                          "million elements; any activation larger than those in Coral's own models; and "
                          "weights beyond the roughly 7 MiB that the chip caches. The limits on activations "
                          "are not published, so this is never an error.",
               .hurts =
                   "Compilation fails, though a slightly larger model sometimes compiles where a smaller one "
                   "does not. Weights that are not cached cross the bus on every run. The compiler gives no "
                   "reason for most failures, so check `edgetpu-partition` and `dynamic-shape` too.",
               .example = "A detector with a [16128,80] output.",
               .remedy =
                   "Lower the input size or the number of classes, or leave out the last upsampling and "
                   "concatenation and do them in the application."},
      .messages = {too_large, "large activation tensors"},
      .general_messages = {"Off-chip memory used for streaming uncached model parameters",
                           "compiler error. Aborting!"},
      .checks = {Check{check}},
      .targets = {Target::edgetpu},
  };
}

}  // namespace tqlint::edgetpu_size_rule
