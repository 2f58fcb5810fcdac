#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <limits>

#include "base/float16.h"
#include "ops/definition.h"
#include "ops/support/element_types.h"

// A cast goes by way of int64 or double, which hold every value of the other types. That takes a loop for
// each type, where a direct cast would take one for each pair.

namespace tqlint::cast_ops {
namespace {

using Complex = std::complex<float>;

/// The upper half of a float32.
struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;

  /// The nearest, with ties to even.
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = wide + 0x7FFFU + ((wide >> 16U) & 1U);
    bits = static_cast<uint16_t>(std::isnan(value) ? 0x7FC0U : rounded >> 16U);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16U); }
};

template <class T>
auto widened(T x) {
  if constexpr (std::is_integral_v<T>) {
    return int64_t{x};
  } else if constexpr (std::is_same_v<T, Complex>) {
    return double{x.real()};
  } else if constexpr (std::is_class_v<T>) {
    return double{static_cast<float>(x)};
  } else {
    return double{x};
  }
}

/// Integers wrap round. Reals are cut towards zero and saturate, with NaN as the highest integer.
template <class T, class Wide>
T narrowed(Wide x) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_class_v<T>) {
    return T(static_cast<float>(x));
  } else if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const bool is_below_highest = x < static_cast<Wide>(Limits::max());
    return is_below_highest ? static_cast<T>(std::max(x, static_cast<Wide>(Limits::min()))) : Limits::max();
  } else {
    return static_cast<T>(x);
  }
}

template <class Make>
auto for_castable(const Node& node, TensorType type, Make make) {
  if (type == TensorType::FLOAT16) {
    return make(Float16());
  }
  if (type == TensorType::BFLOAT16) {
    return make(BFloat16());
  }
  return for_type<float, double, Complex, bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t,
                  int64_t>(node, type, make);
}

template <class Wide>
using Writer = void (*)(std::span<const Wide>, const Value&);

template <class Wide>
Writer<Wide> writer_for(const Node& node) {
  return for_castable(node, node.output().type, []<class T>(T) -> Writer<Wide> {
    return [](std::span<const Wide> wide, const Value& output) {
      std::ranges::transform(wide, output.as<T>().begin(), [](Wide x) { return narrowed<T>(x); });
    };
  });
}

Kernel prepare_cast(const Node& node) {
  return for_castable(node, node.input(0).type, [&]<class T>(T) -> Kernel {
    using Wide = decltype(widened(T()));
    if (node.input(0).type == node.output().type) {
      return [](const Call& call) { std::ranges::copy(call.in<T>(0), call.out<T>().begin()); };
    }
    return [write = writer_for<Wide>(node)](const Call& call) {
      const auto wide = call.scratch<Wide>(call.inputs[0]->count());
      std::ranges::transform(call.in<T>(0), wide.begin(), [](T x) { return widened(x); });
      write(wide, *call.outputs[0]);
    };
  });
}

/// The version that first cast from or to a type.
int version_with(TensorType type) {
  switch (type) {
    case TensorType::UINT32:
      return 2;
    case TensorType::INT8:
      return 3;
    case TensorType::UINT16:
      return 4;
    case TensorType::FLOAT16:
    case TensorType::FLOAT64:
      return 5;
    case TensorType::BFLOAT16:
      return 7;
    default:
      return 1;
  }
}

int cast_version(const Subgraph& graph, const Operator& op) {
  return std::max(version_with(input_type(graph, op)), version_with(output_type(graph, op)));
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::CAST, .shapes = same_shape, .prepare = prepare_cast, .version = cast_version}};
}

}  // namespace tqlint::cast_ops
