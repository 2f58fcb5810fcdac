#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// What a generator must yield for one input.
struct WantedInput {
  std::string signature;  ///< Empty if the model has none.
  std::string name;
  Place tensor;
  Shape shape;  ///< -1 marks an open dimension.
  std::string type;
};

/// The inputs of every entry, each entry's in the order that TensorFlow's calibrator takes them.
std::vector<WantedInput> wanted_inputs(const Model& model);

/// Of every signature. -1 marks an open dimension.
std::vector<Shape> output_shapes(const Model& model);

/// The types of operator that the model holds, custom ones by their own names.
std::set<std::string> operator_types(const Model& model);

/// Whether every operator still takes its operands once an input is resized, as TensorFlow's calibrator
/// resizes it to the first sample.
bool survives_resizing(Model model, Place input, const Shape& shape);

}  // namespace tqlint
