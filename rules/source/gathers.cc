#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "lint/context.h"
#include "rules/source/commands.h"
#include "rules/source/facts.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"

namespace tqlint {
namespace {

constexpr int longest_search = 100;

bool has_wide_indices(const SourceNode& node) {
  return is_one_of(node, {"Gather", "GatherV2", "GatherNd", "ResourceGather", "ResourceGatherNd"}) &&
         node.attributes.index_type == SourceType::int64 && node.inputs.size() >= 2;
}

/// The node in which indices first have their type: passing back through those that only pass it on.
int source_of(const SourceGraph& graph, const std::vector<bool>& varies, int index) {
  for (int step = 0; step < longest_search; ++step) {
    const SourceNode& node = graph.nodes[index];
    if (node.attributes.type != SourceType::int64 || node.inputs.empty() ||
        is_one_of(node, {"ArgMax", "ArgMin", "Shape", "Where", "ReadVariableOp"})) {
      break;
    }
    const bool second_carries_it =
        node.inputs.size() > 1 && !varies[node.inputs[0]] && varies[node.inputs[1]];
    index = node.inputs[second_carries_it ? 1 : 0];
  }
  return index;
}

struct Cause {
  std::string origin;
  std::string remedy;
};

Cause cause_of(const SourceGraph& graph, int source) {
  for (const SourceSignature& signature : graph.signatures) {
    for (const SourcePort& input : signature.inputs) {
      if (input.node == source) {
        return {"the input " + in_quotes(input.name), int32_input_help};
      }
    }
  }
  const SourceNode& node = graph.nodes[source];
  if (node.op == "Const") {
    return {"the constant " + in_quotes(node.name), int32_constant_help};
  }
  const std::string origin = fmt::format("the {} node {}", printable(node.op), in_quotes(node.name));
  if (is_one_of(node, {"ArgMax", "ArgMin"})) {
    return {origin, int32_search_help(node.op == "ArgMax")};
  }
  return {origin, int32_cast_help};
}

Finding gather_finding(const SourceGraph& graph, const std::vector<bool>& varies,
                       const std::vector<int>& gathers) {
  const SourceNode& first = graph.nodes[gathers.front()];
  const Cause cause = cause_of(graph, source_of(graph, varies, first.inputs[1]));
  Finding finding{
      .severity = Severity::warning,
      .message = fmt::format("the {} node {} takes int64 indices{}, which come from {}", first.op,
                             in_quotes(first.name), and_more(gathers.size()), cause.origin),
      .help = "The converter takes these and LiteRT runs them, but TFLite Micro takes only int32. " +
              cause.remedy,
      .layer = first.name,
  };
  if (!varies[gathers.front()]) {
    finding.detail += "; its table is constant too, and TensorFlow 1's converter aborts on that";
    finding.explains = {
        "Check failed: coords_array.data_type == ArrayDataType::kInt32 Only int32 indices are supported"};
    finding.help = fmt::format(
        "Only the old converter (TOCO) is affected, and only with --inference_type=QUANTIZED_UINT8. {}\n"
        "Or leave the graph as it is: convert it to float with TensorFlow 2, which folds the node away, and "
        "quantize that:\n  {}\n"
        "  tqlint model.tflite --data samples.npy --input-type uint8 --output-type uint8 -o quantized.tflite",
        cause.remedy, convert_command(graph));
  }
  return finding;
}

}  // namespace

std::vector<Finding> check_source_gathers(const SourceGraph& graph) {
  const std::vector<bool> varies = varying_nodes(graph);
  // One finding for each source, where all constants count as one, and one for the nodes that get folded.
  constexpr int folded = -2;
  constexpr int constant = -1;
  std::map<int, std::vector<int>> gathers_by_source;
  for (const int gather :
       distinct_nodes(graph, [&](int node) { return has_wide_indices(graph.nodes[node]); })) {
    const int source = source_of(graph, varies, graph.nodes[gather].inputs[1]);
    const int key = varies[source] ? source : constant;
    gathers_by_source[varies[gather] ? key : folded].push_back(gather);
  }
  std::vector<Finding> findings;
  findings.reserve(gathers_by_source.size());
  for (const auto& [source, gathers] : gathers_by_source) {
    findings.push_back(gather_finding(graph, varies, gathers));
  }
  return findings;
}

}  // namespace tqlint
