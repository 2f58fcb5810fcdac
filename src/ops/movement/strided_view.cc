#include "ops/movement/strided_view.h"

#include <algorithm>

namespace tqlint {

StridedView StridedView::sliced(size_t axis, int64_t start, int64_t count, int64_t step) const {
  StridedView result = *this;
  result.offset += start * axes[axis].stride;
  result.axes[axis].size = count;
  if (count > 1) {  // A step that is never taken may be too large to multiply.
    result.axes[axis].stride *= step;
  }
  return result;
}

StridedView StridedView::split(size_t axis, int64_t outer, int64_t inner) const {
  StridedView result = repeated(axis, outer);
  result.axes[axis].stride = axes[axis].stride * inner;
  result.axes[axis + 1].size = inner;
  return result;
}

StridedView StridedView::repeated(size_t axis, int64_t count) const {
  StridedView result = *this;
  result.axes.insert(result.axes.begin() + static_cast<ptrdiff_t>(axis), {count, 0});
  return result;
}

StridedView StridedView::permuted(const std::vector<int>& order) const {
  StridedView result{.offset = offset};
  for (const int axis : order) {
    result.axes.push_back(axes[axis]);
  }
  return result;
}

StridedView StridedView::packed() const {
  StridedView result{.axes = axes};
  int64_t stride = empty() ? 0 : 1;  // The other sizes of an empty view may be too large to multiply.
  for (size_t axis = axes.size(); axis-- > 0;) {
    result.axes[axis].stride = stride;
    stride *= axes[axis].size;
  }
  return result;
}

bool StridedView::empty() const {
  return std::ranges::any_of(axes, [](const Axis& axis) { return axis.size == 0; });
}

StridedView view_of(std::span<const int> shape) {
  StridedView view;
  for (const int size : shape) {
    view.axes.push_back({.size = size});
  }
  return view.packed();
}

}  // namespace tqlint
