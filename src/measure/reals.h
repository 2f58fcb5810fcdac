#pragma once

#include <span>
#include <vector>

#include "measure/measurements.h"
#include "model/quantized.h"
#include "model/value.h"

namespace tqlint {

/// How far `actual`, the value of a real-valued tensor, is from as many float values.
Deviation deviation_of(std::span<const float> reals, const Tensor& tensor, const Value& actual);

/// The numbers that a value of a real-valued or integer tensor stands for.
std::vector<float> reals_of(const Tensor& tensor, const Value& value);

/// A dataset's value as an input tensor takes it: encoded if the tensor is quantized, else as it is.
Value as_input(const Tensor& tensor, const Value& value);

/// The same, but that an input whose bytes are pixels gets the very pixels. With a mean of 127.5 each lies
/// half way between two steps, and encoding would take either.
Value as_input(const Model& model, Place input, const Value& value);

}  // namespace tqlint
