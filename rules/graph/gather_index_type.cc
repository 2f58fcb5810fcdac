#include <algorithm>
#include <map>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/links.h"
#include "ops/table.h"
#include "rules/support/micro_findings.h"
#include "rules/support/source_checks.h"

namespace tqlint::gather_index_type_rule {
namespace {

constexpr std::string_view toco_failure =
    "Check failed: coords_array.data_type == ArrayDataType::kInt32 Only int32 indices are supported";

/// The tensor in which indices first have their type: passing back through operators that only pass it on.
int source_of(const Subgraph& graph, const Links& links, int tensor) {
  while (links.producer[tensor] != absent) {
    const std::vector<int>& inputs = graph.operators[links.producer[tensor]].inputs;
    const auto carries_type = [&](int input) {
      return input != absent && graph.tensors[input].type == graph.tensors[tensor].type &&
             !graph.tensors[input].is_constant();
    };
    const auto carrier = std::ranges::find_if(inputs, carries_type);
    if (carrier == inputs.end()) {
      break;
    }
    tensor = *carrier;
  }
  return tensor;
}

struct Cause {
  std::string origin;
  std::string remedy;  ///< In TensorFlow's terms.
};

Cause cause_of(const Model& model, Place source, int producer) {
  const Tensor& tensor = model.tensor(source);
  if (tensor.is_constant()) {
    return {"the constant " + in_quotes(tensor.name), int32_constant_help};
  }
  if (producer == absent) {
    return {"the input " + in_quotes(tensor.name), int32_input_help};
  }
  const Place place{source.subgraph, producer};
  const OpCode code = model.op(place).code;
  const std::string origin =
      fmt::format("the {} of {} (operator {})", name_of(code), quoted_layer(model, place), producer);
  if (code == OpCode::ARG_MAX || code == OpCode::ARG_MIN) {
    return {origin, int32_search_help(code == OpCode::ARG_MAX)};
  }
  return {origin, int32_cast_help};
}

void check_subgraph(const Imported& stage, int subgraph, std::vector<Finding>& findings) {
  const Model& model = stage.model;
  const Subgraph& graph = model.subgraphs[subgraph];
  const Links links = links_of(graph);
  std::map<int, std::vector<Place>> gathers_by_source;  // All constants count as one source.
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    if (is_a(op, Category::gather) && op.input(1) != absent &&
        graph.tensors[op.input(1)].type != TensorType::INT32) {
      const int source = source_of(graph, links, op.input(1));
      gathers_by_source[graph.tensors[source].is_constant() ? absent : source].push_back({subgraph, index});
    }
  }

  for (const auto& [key, gathers] : gathers_by_source) {
    const Operator& first = model.op(gathers.front());
    const int source = source_of(graph, links, first.input(1));
    const Cause cause = cause_of(model, {subgraph, source}, links.producer[source]);
    const std::string others =
        gathers.size() > 1
            ? fmt::format(" ({} too)", counted(gathers.size() - 1, "later one does", "later ones do"))
            : "";
    findings.push_back({
        .severity = stops_micro(stage, gathers, MicroGap::Kind::index) ? Severity::error : Severity::warning,
        .message = fmt::format("the {} of {} takes {} indices{}, which come from {}", name_of(first),
                               quoted_layer(model, gathers.front()), name_of(graph.tensors[source].type),
                               others, cause.origin),
        .help =
            "TFLite Micro and parts of TensorFlow 1's converter take only int32 indices, though LiteRT runs "
            "these. " +
            worded_for(model,
                       {.general = "Make the indices int32 before they are used.",
                        .keras = cause.remedy,
                        .pytorch = "PyTorch makes int64 by default. Cast the indices before they are used:\n"
                                   "  torch.index_select(table, 0, indices.int())"}),
        .explains = {std::string(toco_failure)},
        .location = {.op = gathers.front()},
        .covers = gathers,
    });
  }
}

std::vector<Finding> check(const Imported& stage) {
  std::vector<Finding> findings;
  for (int subgraph = 0; subgraph < std::ssize(stage.model.subgraphs); ++subgraph) {
    check_subgraph(stage, subgraph, findings);
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "gather-index-type",
      .summary = "Gather indices are not int32",
      .page =
          {.detects =
               "A GATHER or GATHER_ND whose indices are not int32, and the constant, input or operator that "
               "gave them their type. In a frozen graph or a SavedModel, also one that the converter would "
               "fold away.",
           .hurts = "LiteRT runs int64 indices, so this is a warning. TFLite Micro does not, which makes it "
                    "an error for that target, and TensorFlow 1's converter aborts when it folds a constant "
                    "Gather that has them.",
           .example = "`tf.gather(table, tf.argmax(x, 1))`, since `tf.argmax` gives int64.",
           .remedy = "`--fix` converts the indices to int32 in a .tflite file. In the source, pass "
                     "`output_type=tf.int32`, give constants the type `tf.int32`, or cast."},
      .messages = {toco_failure, "Only int32 indices are supported",
                   "Positions|Indices of type 'INT64' are not supported by gather"},
      .checks = {Check{check}, source_check(check_source_gathers)},
  };
}

}  // namespace tqlint::gather_index_type_rule
