#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// A tensor's elements at one moment. Like a span, a copy refers to the same elements.
/// For a variant, such as a tensor list, `data` points to an immutable object of the operators that use it.
struct Value {
  TensorType type = TensorType::FLOAT32;
  Shape shape;
  std::byte* data = nullptr;
  std::shared_ptr<void> owner;  ///< Null when the elements belong to a model or to a session's arena.

  size_t count() const { return element_count(shape); }
  std::span<std::byte> bytes() const { return {data, count() * element_size(type)}; }

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data), count()};
  }
};

/// The most bytes that one tensor may take while a model runs.
inline constexpr size_t max_tensor_bytes = size_t{1} << 31U;

/// Zeroed elements of its own. Throws Error for a negative dimension or more than `max_tensor_bytes`.
Value make_value(TensorType type, Shape shape);

/// A copy with elements of its own.
Value clone(const Value& value);

/// A view of a dense constant, valid while the tensor's data lives. It must not be written to.
Value constant_value(const Tensor& tensor);

/// The elements of a value of any integer or boolean type. Throws Error for other types.
std::vector<int64_t> integers_of(const Value& value);

}  // namespace tqlint
