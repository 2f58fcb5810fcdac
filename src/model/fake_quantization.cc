#include "model/fake_quantization.h"

#include <algorithm>

#include "model/links.h"
#include "model/quantized.h"

namespace tqlint {
namespace {

/// Whether a QUANTIZE or DEQUANTIZE is half of a rounding from float to float, or unpacks rounded weights.
bool only_rounds(const Subgraph& graph, const Links& links, const Operator& op) {
  if (op.inputs.size() != 1 || op.inputs.front() == absent || op.outputs.size() != 1) {
    return false;
  }
  const int input = op.inputs.front();
  const int output = op.outputs.front();
  if (op.code == OpCode::DEQUANTIZE) {
    const int producer = links.producer[input];
    return graph.tensors[input].is_constant() ||
           (producer != absent && graph.operators[producer].code == OpCode::QUANTIZE);
  }
  return op.code == OpCode::QUANTIZE && graph.tensors[input].type == TensorType::FLOAT32 &&
         std::ranges::count(graph.outputs, output) == 0;
}

}  // namespace

bool is_quantization_aware(const Model& model) {
  bool rounds = false;
  for (const Subgraph& graph : model.subgraphs) {
    const Links links = links_of(graph);
    for (const Operator& op : graph.operators) {
      const bool is_quantized = has_quantized_operand(graph, op);
      if (is_quantized && !only_rounds(graph, links, op)) {
        return false;
      }
      // Weights that are merely stored in 8 bits are no sign of training.
      rounds = rounds || op.code == OpCode::FAKE_QUANT || (is_quantized && op.code == OpCode::QUANTIZE);
    }
  }
  return rounds;
}

bool has_trained_scales(const Tensor& tensor) {
  const std::vector<float>& scales = tensor.quantization.scales;
  return tensor.type == TensorType::FLOAT32 && tensor.is_constant() && !scales.empty() &&
         std::ranges::all_of(scales, [](float scale) { return scale > 0; });
}

}  // namespace tqlint
