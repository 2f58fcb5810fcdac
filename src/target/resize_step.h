#pragma once

#include "target/operation.h"

namespace tqlint {

/// The integer kernel of RESIZE_BILINEAR places pixels to 1024ths.
inline constexpr int resize_unit = 1024;

/// Where it puts a position of the output, in those units of the input. It covers `span` pixels there in
/// `steps` rounded steps.
constexpr int64_t resize_source(int64_t position, int64_t span, int64_t steps, bool half_pixel_centers) {
  const int64_t step = (resize_unit * span + steps / 2) / steps;
  return position * step + (half_pixel_centers ? step / 2 - resize_unit / 2 : 0);
}

/// Whether this is a RESIZE_BILINEAR at whose sizes the integer kernel of LiteRT and TFLite Micro reads past
/// the image. It checks only the farther of two neighbours.
bool resizes_past_edge(const Operation& operation);

}  // namespace tqlint
