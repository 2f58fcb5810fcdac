#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/types.h"

namespace tqlint {

/// Some of a tensor's elements in some order, like a NumPy view. Everything is counted in elements.
/// Nothing here checks bounds: that is the shape rules' job.
struct StridedView {
  struct Axis {
    int64_t size = 1;
    int64_t stride = 0;
  };

  std::vector<Axis> axes;  ///< Outermost first.
  int64_t offset = 0;

  /// `count` positions along an axis, `step` apart.
  StridedView sliced(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;

  /// With one axis made two, whose sizes multiply to its own.
  StridedView split(size_t axis, int64_t outer, int64_t inner) const;

  /// With a new axis before `axis`, along which the same elements come `count` times.
  StridedView repeated(size_t axis, int64_t count) const;

  /// With axis `order[i]` as axis i.
  StridedView permuted(const std::vector<int>& order) const;

  /// A view of these sizes over elements that lie one after another.
  StridedView packed() const;

  bool empty() const;
};

/// All the elements of a tensor, in their order.
StridedView view_of(std::span<const int> shape);

}  // namespace tqlint
