#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataset/samples.h"

namespace tqlint {

/// Whether the file settles the tensor's rank and every dimension.
bool is_fixed(const Tensor& tensor);

/// Whether the tensor takes this shape, as it is or by setting what is open.
bool admits(const Tensor& tensor, const Shape& shape);

/// The shape with `batch` for an open first dimension and `size` for the other open ones; 0 leaves the stored
/// size.
Shape shape_at(const Tensor& tensor, int batch, int size);
std::vector<Shape> input_shapes_at(const Model& model, const Entry& entry, int batch, int size);

/// Throws Error unless each shape is for an input, and that input admits it.
void check_input_shapes(const Model& model, const std::vector<Named<Shape>>& shapes);

/// An interpreter first allocates at the sizes that are stored for open dimensions, most often 1. If some
/// tensor is then empty or impossible, this stores larger ones, and returns that size. They stay open.
std::optional<int> store_workable_sizes(Model& model);

/// These two change the inputs alone, and return a phrase for each that they pin: "'x' to [1,20,3]".
/// The second goes by the data, which may be null; without it, only an open batch is pinned, to 1.
std::vector<std::string> pin_inputs(Model& model, const Entry& entry,
                                    const std::vector<Named<Shape>>& shapes);
std::vector<std::string> pin_inputs(Model& model, const Entry& entry, const Dataset* data);

}  // namespace tqlint
