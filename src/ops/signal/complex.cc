// Operators that take a real number from each complex one.

#include <algorithm>
#include <complex>

#include "ops/definition.h"
#include "ops/support/operands.h"

namespace tqlint::complex_ops {
namespace {

template <class T, class Part>
void take_part(const Call& call) {
  std::ranges::transform(call.in<std::complex<T>>(0), call.out<T>().begin(), Part());
}

template <class Part>
Kernel prepare(const Node& node) {
  const TensorType input = node.input(0).type;
  const TensorType output = node.output().type;
  if (input == TensorType::COMPLEX64 && output == TensorType::FLOAT32) {
    return take_part<float, Part>;
  }
  if (input == TensorType::COMPLEX128 && output == TensorType::FLOAT64) {
    return take_part<double, Part>;
  }
  unsupported_types(node);
}

struct Real {
  auto operator()(auto number) const { return number.real(); }
};

struct Imaginary {
  auto operator()(auto number) const { return number.imag(); }
};

struct Magnitude {
  auto operator()(auto number) const { return std::abs(number); }
};

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::REAL, .shapes = same_shape, .prepare = prepare<Real>},
      {.code = OpCode::IMAG, .shapes = same_shape, .prepare = prepare<Imaginary>},
      {.code = OpCode::COMPLEX_ABS, .shapes = same_shape, .prepare = prepare<Magnitude>},
  };
}

}  // namespace tqlint::complex_ops
