#pragma once

#include <optional>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// What a test of one operator's scales found in a whole model, and where.
template <class Mismatch>
struct Mismatches {
  std::vector<Mismatch> all;
  std::vector<Place> places;
};

template <class Mismatch>
Mismatches<Mismatch> mismatches_in(const Model& model, std::optional<Mismatch> (*test)(const Model&, Place)) {
  Mismatches<Mismatch> found;
  for (const Place place : operator_places(model)) {
    if (const std::optional<Mismatch> mismatch = test(model, place)) {
      found.all.push_back(*mismatch);
      found.places.push_back(place);
    }
  }
  return found;
}

}  // namespace tqlint
