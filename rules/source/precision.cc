#include <algorithm>

#include <fmt/format.h>

#include "lint/context.h"
#include "rules/source/facts.h"
#include "rules/support/source_checks.h"

namespace tqlint {

std::vector<Finding> check_source_precision(const SourceGraph& graph) {
  const std::vector<bool> varies = varying_nodes(graph);
  const std::vector<bool> is_run = always_run(graph);
  const std::vector<int> layers = distinct_nodes(graph, [&](int index) {
    const SourceNode& node = graph.nodes[index];
    const SourceType type = node.attributes.type;
    return varies[index] && (type == SourceType::float16 || type == SourceType::bfloat16) &&
           is_one_of(node, {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "Conv2DBackpropInput", "MatMul",
                            "BatchMatMulV2", "Einsum", "BiasAdd", "Softmax"});
  });
  if (layers.empty()) {
    return {};
  }
  const SourceNode& first = graph.nodes[layers.front()];
  const bool is_sure =
      graph.is_saved_model && std::ranges::any_of(layers, [&](int node) { return is_run[node]; });
  return {{
      .severity = is_sure ? Severity::error : Severity::warning,
      .message = fmt::format("the node {} computes in {}{}, as under a mixed-precision policy",
                             in_quotes(first.name), name_of(first.attributes.type), and_more(layers.size())),
      .detail = fmt::format(". The converter has no builtin operators for that, so conversion will fail{}",
                            is_sure ? "" : " if it keeps the node"),
      .help = std::string(float32_policy_help),
      .explains = {fmt::format("'tf.{}' op is neither a custom op nor a flex op", first.op)},
      .layer = first.name,
  }};
}

}  // namespace tqlint
