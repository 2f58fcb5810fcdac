#pragma once

#include <string>

#include "dataset/image/image.h"
#include "dataset/request.h"

namespace tqlint {

/// Bilinear, and averaging over all the pixels it covers when it shrinks, as Pillow and torchvision do.
Image resized(Image image, size_t width, size_t height, Resize how);

/// The step, as a report states it.
std::string describe_resize(size_t width, size_t height, Resize how);

}  // namespace tqlint
