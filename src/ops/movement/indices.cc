#include "ops/movement/indices.h"

#include <algorithm>

namespace tqlint {
namespace {

template <class T>
std::span<const int64_t> widened(const Call& call, size_t input) {
  const std::span<const T> narrow = call.in<T>(input);
  const std::span<int64_t> wide = call.scratch<int64_t>(narrow.size());
  std::ranges::copy(narrow, wide.begin());
  return wide;
}

}  // namespace

void require_index_type(const Operand& operand, std::string_view role) {
  const TensorType type = operand.type;
  if (type != TensorType::INT16 && type != TensorType::INT32 && type != TensorType::INT64) {
    fail<InvalidOperator>("the {} are {}, but must be int32 or int64", role, name_of(type));
  }
}

std::span<const int64_t> read_indices(const Call& call, size_t input) {
  switch (call.inputs[input]->type) {
    case TensorType::INT16:
      return widened<int16_t>(call, input);
    case TensorType::INT32:
      return widened<int32_t>(call, input);
    default:
      return call.in<int64_t>(input);
  }
}

size_t checked_index(int64_t index, int size) {
  require<KernelFailure>(index >= 0 && index < size, "index {} is outside an axis of size {}", index, size);
  return static_cast<size_t>(index);
}

size_t slice_number(std::span<const int64_t> coordinates, const Shape& shape) {
  size_t number = 0;
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    number = number * static_cast<size_t>(shape[axis]) + checked_index(coordinates[axis], shape[axis]);
  }
  return number;
}

}  // namespace tqlint
