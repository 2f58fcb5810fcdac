#pragma once

#include <cstdint>
#include <vector>

#include "model/model.h"
#include "model/value.h"
#include "ops/errors.h"
#include "target/rounding.h"

namespace tqlint {

/// One scale and zero point: real = scale * (stored - zero_point).
struct Affine {
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Affine&) const = default;
};

/// A tensor's one scale and zero point. Throws InvalidOperator if there are none, several, or unusable ones.
Affine affine_of(const Tensor& tensor);

/// What is known about an input or output before the operator runs.
struct Operand {
  const Tensor* tensor = nullptr;  ///< Null for an optional input that is left out.
  TensorType type = TensorType::FLOAT32;
  Shape shape;  ///< As it will be when the operator runs, never negative; not the stored shape.
  const std::byte* data = nullptr;  ///< The elements, if they are the same on every run of the kernel.

  bool present() const { return tensor != nullptr; }
  bool known() const { return data != nullptr || count() == 0; }
  int rank() const { return static_cast<int>(shape.size()); }
  size_t count() const { return element_count(shape); }

  /// The known elements. They outlive the kernel.
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data), count()};
  }

  /// The known elements of an integer tensor. Throws InvalidOperator for other types or values beyond int.
  std::vector<int> ints() const;

  Affine affine() const { return affine_of(*tensor); }
};

struct KernelCache;

/// An operator with its operands, as shape rules and kernels are shown it. It does not outlive their call.
struct Node {
  const Model& model;
  const Operator& op;
  Rounding rounding;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;  ///< Their shapes are set once the shape rule has run.
  std::vector<Operand> intermediates;
  KernelCache* cache = nullptr;

  bool has_input(size_t position) const { return position < inputs.size() && inputs[position].present(); }

  /// Throw InvalidOperator if the operator has no such operand.
  const Operand& input(size_t position) const;
  const Operand& output(size_t position = 0) const;
};

}  // namespace tqlint
