#pragma once

#include <optional>

#include "model/model.h"
#include "ops/node.h"

namespace tqlint {

/// The uint8 parameters under which an image input's bytes are the pixels themselves, by the normalization in
/// the model's metadata. Nothing if it gives none, or one that a scale and a zero point cannot express.
std::optional<Affine> pixel_affine(const Model& model, Place input);

}  // namespace tqlint
