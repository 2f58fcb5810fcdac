#pragma once

#include <memory>
#include <vector>

#include "dataset/dataset.h"

namespace tqlint {

/// One entry of a model with its data.
struct Samples {
  Entry entry;
  std::shared_ptr<const Dataset> data;
};

/// The shape in which each input is fed. The dataset must be usable.
inline std::vector<Shape> input_shapes(const Dataset& data) {
  std::vector<Shape> shapes;
  for (const Feed& feed : data.feeds()) {
    shapes.push_back(feed.fed_shape.value_or(Shape{}));
  }
  return shapes;
}

}  // namespace tqlint
