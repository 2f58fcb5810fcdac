#include "target/resize_step.h"

#include "model/options.h"

namespace tqlint {

bool resizes_past_edge(const Operation& operation) {
  if (operation.code() != OpCode::RESIZE_BILINEAR) {
    return false;
  }
  const auto& options = options_of<schema::ResizeBilinearOptionsT>(operation.op());
  const auto overshoots = [&](int64_t from, int64_t to) {
    const int64_t ends = options.align_corners ? 1 : 0;
    return from > 0 && to > 1 &&
           resize_source(to - 1, from - ends, to - ends, options.half_pixel_centers) >= resize_unit * from;
  };
  const Nhwc input = nhwc_of(operation.input(0));
  const Nhwc output = nhwc_of(operation.output());
  return overshoots(input.height, output.height) || overshoots(input.width, output.width);
}

}  // namespace tqlint
