#include <algorithm>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/math/operations.h"
#include "ops/reduce/fold.h"
#include "ops/support/element_types.h"

namespace tqlint::cumsum_ops {
namespace {

std::vector<Shape> cumsum_shapes(const Node& node) {
  axis_operand(node);
  return same_shape(node);
}

template <class T>
Kernel cumsum_kernel(AroundAxis around, schema::CumsumOptionsT options) {
  return [around, options](const Call& call) {
    const auto in = call.in<T>(0);
    const auto out = call.out<T>();
    for (size_t block = 0; block < around.outer; ++block) {
      const auto slice = [&](auto tensor, size_t step) {
        const size_t position = options.reverse ? around.length - 1 - step : step;
        return tensor.subspan((block * around.length + position) * around.inner, around.inner);
      };
      if (options.exclusive) {
        std::ranges::fill(slice(out, 0), T{0});
      } else {
        std::ranges::copy(slice(in, 0), slice(out, 0).begin());
      }
      for (size_t step = 1; step < around.length; ++step) {
        const auto addends = slice(in, options.exclusive ? step - 1 : step);
        std::ranges::transform(slice(out, step - 1), addends, slice(out, step).begin(), Plus{});
      }
    }
  };
}

Kernel prepare_cumsum(const Node& node) {
  const AroundAxis around(node.input(0).shape, axis_operand(node));
  return for_type<float, int32_t, int64_t>(node, shared_type(node), [&]<class T>(T) {
    return cumsum_kernel<T>(around, options_of<schema::CumsumOptionsT>(node.op));
  });
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::CUMSUM, .shapes = cumsum_shapes, .shape_inputs = {1}, .prepare = prepare_cumsum}};
}

}  // namespace tqlint::cumsum_ops
