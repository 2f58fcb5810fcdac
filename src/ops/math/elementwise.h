#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include "ops/math/binary_rows.h"
#include "ops/support/element_types.h"
#include "ops/support/fused_activation.h"
#include "simd/functions.h"

namespace tqlint {

/// Applies `function` to each element of the first input.
template <class In, class Out = In, class Function>
Kernel unary_kernel(Function function) {
  return [function](const Call& call) {
    const Function local = function;  // No store can alias a copy, so its constants stay in registers.
    std::ranges::transform(call.in<In>(0), call.out<Out>().begin(),
                           [&local](In x) { return static_cast<Out>(local(x)); });
  };
}

/// Applies one of the vectorized float functions to the first input.
inline Kernel vector_kernel(simd::Function function) {
  return [function](const Call& call) {
    const auto in = call.in<float>(0);
    simd::apply(function, in.data(), in.size(), call.out<float>().data());
  };
}

/// Applies `function` to each pair of elements of two broadcast inputs.
template <class First, class Out = First, class Second = First, class Function>
Kernel binary_kernel(const Node& node, Function function) {
  return [rows = BinaryRows(node), function](const Call& call) {
    const Function local = function;
    const size_t length = rows.length();
    const auto run = [&](auto first_step, auto second_step) {
      rows.for_each<First, Second, Out>(call, [&](const First* first, const Second* second, Out* out) {
        for (size_t i = 0; i < length; ++i) {
          out[i] = static_cast<Out>(local(first[i * first_step], second[i * second_step]));
        }
      });
    };
    // Loops vectorize when their steps are constants. Only floats are worth three copies of the code.
    constexpr std::integral_constant<size_t, 0> stands;
    constexpr std::integral_constant<size_t, 1> advances;
    if constexpr (!std::is_same_v<Out, float>) {
      run(rows.step(0), rows.step(1));
    } else if (rows.step(0) == 0) {
      run(stands, advances);
    } else if (rows.step(1) == 0) {
      run(advances, stands);
    } else {
      run(advances, advances);
    }
  };
}

/// Applies `operation` to two inputs that are not quantized, and then the fused activation.
template <class T, class Operation>
Kernel activated_kernel(const Node& node, FusedActivation activation, Operation operation) {
  const Bounds<float> real = float_clamp(activation);
  Bounds<T> bounds{std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
  if (real.low > static_cast<float>(bounds.low)) {
    bounds.low = static_cast<T>(real.low);
  }
  if (real.high < static_cast<float>(bounds.high)) {
    bounds.high = static_cast<T>(real.high);
  }
  return binary_kernel<T>(node, [bounds, operation](T a, T b) { return bounds.clamp(operation(a, b)); });
}

/// Whether the operator's two inputs differ in shape and one has more than four dimensions, which raised the
/// version of several operators.
inline bool broadcasts_beyond_rank_4(const Subgraph& graph, const Operator& op) {
  if (op.input(0) == absent || op.input(1) == absent) {
    return false;
  }
  const Shape& first = graph.tensors[op.input(0)].shape;
  const Shape& second = graph.tensors[op.input(1)].shape;
  return first != second && std::max(first.size(), second.size()) > 4;
}

}  // namespace tqlint
