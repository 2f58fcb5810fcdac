#pragma once

#include "model/model.h"

namespace tqlint {

/// Whether a model rounds values as training did, with FAKE_QUANT operators or with a QUANTIZE that only
/// DEQUANTIZE reads, and does all of its arithmetic in float.
bool is_quantization_aware(const Model& model);

/// Whether a float constant lies on steps that training chose, which its scales then give.
bool has_trained_scales(const Tensor& tensor);

}  // namespace tqlint
