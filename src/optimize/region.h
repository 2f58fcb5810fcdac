#pragma once

#include <set>
#include <span>

#include "model/model.h"

namespace tqlint {

/// A piece of a float model.
struct Region {
  std::set<Place> tensors;
  std::set<Place> operators;

  void include(const Region& other);
};

/// All that must stay in float if these tensors are not to be rounded: the operators that write and read
/// them, and so on through those that only move values, since a copy would be rounded just as badly.
Region region_around(const Model& model, std::span<const Place> tensors);

}  // namespace tqlint
