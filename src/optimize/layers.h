#pragma once

#include <span>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// Operators that are widened or kept together.
using Layer = std::vector<Place>;

/// Gathers the operators, which are in the model's order, that follow each other within one of the author's
/// layers, such as a normalization or a softmax with its mask. One with weights stands alone, since nearly
/// all the cost lies there.
std::vector<Layer> layers_among(const Model& model, std::span<const Place> operators);

}  // namespace tqlint
