#pragma once

#include <optional>

#include "model/types.h"

namespace tqlint {

struct ImageLayout {
  int height = 0;  ///< This and the width may be open.
  int width = 0;
  int channels = 0;  ///< 1 or 3.
  bool channels_first = false;
};

/// How an input of this shape holds an image, if it can. The batch axis may be missing, as may a grey
/// channel.
std::optional<ImageLayout> image_layout(const Shape& shape);

}  // namespace tqlint
