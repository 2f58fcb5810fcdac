#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// An operator whose operands do not fit it.
struct ShapeProblem {
  Place op;
  std::string cause;
  bool is_certain =
      false;  ///< False if it rests on a stored shape or on the sizes tried for open dimensions.
};

/// The shapes that a model's tensors take when it runs, worked out with no data.
struct InferredShapes {
  PerTensor<std::optional<Shape>> shapes;  ///< Nothing where they do not follow from the inputs' shapes.
  std::vector<ShapeProblem> problems;
  int open_size = 0;  ///< What stood in for the inputs' open dimensions; 0 for their stored sizes.
};

/// Open dimensions take their stored sizes or, if those do not fit, one of a few others that does.
InferredShapes infer_shapes(const Model& model);

/// Whether the operator's shape rule takes the shapes that the file stores for its inputs. Inference passes
/// over an operator whose inputs it knows nothing of, so that an absence of problems does not tell this.
bool suits_stored_shapes(const Model& model, Place op);

/// Whether the tensor's signature leaves this dimension to be set at run time.
bool is_open(const Tensor& tensor, size_t axis);
bool has_open_axis(const Tensor& tensor, size_t first_axis);

/// The stored shape, with `size` for each open dimension.
Shape shape_with(const Tensor& tensor, int size);

}  // namespace tqlint
