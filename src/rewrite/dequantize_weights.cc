#include "rewrite/dequantize_weights.h"

#include <algorithm>

#include "base/memory.h"
#include "model/extras.h"
#include "model/links.h"
#include "model/quantized.h"
#include "model/width.h"
#include "ops/support/stored_weights.h"
#include "ops/table.h"
#include "rewrite/tidy.h"

namespace tqlint {
namespace {

bool is_integer_weights(const Tensor& tensor) {
  const bool is_narrow =
      is_packed(tensor.type) || tensor.type == TensorType::INT8 || tensor.type == TensorType::UINT8;
  return is_narrow && tensor.is_constant() && sparsity_of(tensor) == nullptr &&
         (tensor.is_quantized() || tensor_scales_of(tensor) != nullptr);
}

void make_real(const Subgraph& graph, const Tensor& stored, Tensor& real) {
  require_memory(static_cast<double>(element_count(stored.shape)) * sizeof(float), "unpacking its weights");
  const auto is_zero = [](int64_t zero_point) { return zero_point == 0; };
  real.data = Bytes::of(real_weights(graph, stored));
  real.quantization =
      std::ranges::all_of(stored.quantization.zero_points, is_zero) ? stored.quantization : Quantization{};
  real.shape = stored.shape;
  real.shape_signature.clear();
  real.type = TensorType::FLOAT32;
  real.extras = nullptr;
}

/// Early converters labelled a hybrid layer's weights uint8, though its kernel reads them as signed.
Tensor as_hybrid_kernel_reads(Tensor stored) {
  if (stored.type == TensorType::UINT8 && std::ranges::count(stored.quantization.zero_points, 0) > 0) {
    stored.type = TensorType::INT8;
  }
  return stored;
}

/// The converter gathers an embedding's rows as integers, and dequantizes only those.
bool gathers_weights(const Subgraph& graph, const Links& links, int tensor) {
  const int producer = links.producer[tensor];
  if (producer == absent || graph.operators[producer].code != OpCode::GATHER ||
      graph.operators[producer].input(0) == absent || graph.operators[producer].outputs.size() != 1) {
    return false;
  }
  const Tensor& table = graph.tensors[graph.operators[producer].input(0)];
  const Quantization& rows = graph.tensors[tensor].quantization;
  return is_integer_weights(table) && rows.scales == table.quantization.scales &&
         rows.zero_points == table.quantization.zero_points && links.consumers[tensor].size() == 1 &&
         std::ranges::count(graph.outputs, tensor) == 0;
}

/// Returns whether the operator is still needed. `stored` is `graph` as it was, for weights that several
/// operators read.
bool dequantize_operands(const Subgraph& stored, const Links& links, Subgraph& graph, const Operator& op) {
  if (op.outputs.empty() || graph.tensors[op.outputs.front()].type != TensorType::FLOAT32) {
    return true;
  }
  if (op.code != OpCode::DEQUANTIZE) {
    for (const int input : op.inputs) {
      if (input != absent && is_integer_weights(graph.tensors[input])) {
        make_real(stored, as_hybrid_kernel_reads(stored.tensors[input]), graph.tensors[input]);
      }
    }
    return true;
  }
  const int input = op.input(0);
  if (input != absent && is_integer_weights(stored.tensors[input])) {
    make_real(stored, stored.tensors[input], graph.tensors[op.outputs.front()]);
    return false;
  }
  if (input != absent && gathers_weights(stored, links, input)) {
    Operator& gather = graph.operators[links.producer[input]];
    gather.outputs = op.outputs;
    if (Tensor& table = graph.tensors[gather.input(0)]; is_integer_weights(table)) {
      make_real(stored, stored.tensors[gather.input(0)], table);
    }
    return false;
  }
  return true;
}

/// Only a layer's kernel passes over scales on a float tensor.
void drop_idle_scales(Subgraph& graph) {
  for (const Operator& op : graph.operators) {
    for (const int input : op.inputs) {
      if (input != absent && graph.tensors[input].type == TensorType::FLOAT32 &&
          definition_of(op).quantization.refined_for(op).weights.empty()) {
        graph.tensors[input].quantization = {};
      }
    }
  }
}

}  // namespace

Model dequantize_weights(Model model) {
  if (!first_quantized_operator(model).exists()) {
    return model;
  }
  Model real = model;
  for (int subgraph = 0; subgraph < std::ssize(real.subgraphs); ++subgraph) {
    Subgraph& graph = real.subgraphs[subgraph];
    const Subgraph& stored = model.subgraphs[subgraph];
    const Links links = links_of(stored);
    keep_operators(real, subgraph,
                   [&](int op) { return dequantize_operands(stored, links, graph, graph.operators[op]); });
    drop_idle_scales(graph);
  }
  return first_quantized_operator(real).exists() ? model : real;
}

}  // namespace tqlint
