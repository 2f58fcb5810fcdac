#include "python/interface.h"

#include "base/text.h"
#include "model/entry.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

Shape open_shape(const Tensor& tensor) {
  Shape shape = tensor.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = is_open(tensor, axis) ? -1 : shape[axis];
  }
  return shape;
}

}  // namespace

std::vector<WantedInput> wanted_inputs(const Model& model) {
  std::vector<WantedInput> inputs;
  for (const Entry& entry : entries_of(model)) {
    for (const Port& port : entry.inputs) {
      const Tensor& tensor = model.tensor(port.tensor);
      inputs.push_back({valid_utf8(entry.key), valid_utf8(port.name), port.tensor, open_shape(tensor),
                        name_of(tensor.type)});
    }
  }
  return inputs;
}

std::vector<Shape> output_shapes(const Model& model) {
  std::vector<Shape> shapes;
  for (const Entry& entry : entries_of(model)) {
    for (const Port& port : entry.outputs) {
      shapes.push_back(open_shape(model.tensor(port.tensor)));
    }
  }
  return shapes;
}

std::set<std::string> operator_types(const Model& model) {
  std::set<std::string> types;
  for (const Place place : operator_places(model)) {
    types.insert(valid_utf8(name_of(model.op(place))));
  }
  return types;
}

bool survives_resizing(Model model, Place input, const Shape& shape) {
  model.tensor(input).shape = shape;
  model.tensor(input).shape_signature.clear();
  return infer_shapes(model).problems.empty();
}

}  // namespace tqlint
