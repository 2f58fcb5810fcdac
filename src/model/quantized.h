#pragma once

#include "model/model.h"

namespace tqlint {

/// Whether a tensor holds real numbers: in float32, or in 8 or 16 bits with one scale.
bool is_real_valued(const Tensor& tensor);

/// Whether any input or output of the operator stands for real numbers through a scale.
bool has_quantized_operand(const Subgraph& graph, const Operator& op);

/// Whether any tensor that is computed as the model runs has a scale.
bool has_quantized_activations(const Model& model);

/// The first operator with a quantized operand. There is none in a float model, even if its weights are
/// float16 or sparse.
Place first_quantized_operator(const Model& model);

}  // namespace tqlint
