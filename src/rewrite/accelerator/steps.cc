#include "rewrite/accelerator/steps.h"

#include "model/options.h"
#include "rewrite/relayout.h"

namespace tqlint::spelling {
namespace {

int given_or_new(Editor& edit, int result, const Shape& shape, std::string_view role) {
  return result != absent ? result : edit.add_activation(TensorType::FLOAT32, shape, role);
}

}  // namespace

int add_reshape(Editor& edit, int tensor, const Shape& shape, int result) {
  if (result == absent && edit.tensor(tensor).shape == shape) {
    return tensor;
  }
  result = given_or_new(edit, result, shape, "reshaped");
  edit.add(OpCode::RESHAPE, {tensor, edit.add_ints(shape, "shape")}, {result});
  return result;
}

int add_transpose(Editor& edit, int tensor, const std::vector<int>& permutation) {
  const int result =
      given_or_new(edit, absent, permuted(edit.tensor(tensor).shape, permutation), "transposed");
  edit.add(OpCode::TRANSPOSE, {tensor, edit.add_ints(permutation, "permutation")}, {result});
  return result;
}

int add_slice(Editor& edit, int tensor, const std::vector<int>& starts, const Shape& sizes, int result) {
  if (result == absent && edit.tensor(tensor).shape == sizes) {
    return tensor;
  }
  result = given_or_new(edit, result, sizes, "part");
  edit.add(OpCode::SLICE, {tensor, edit.add_ints(starts, "starts"), edit.add_ints(sizes, "sizes")}, {result});
  return result;
}

int add_slice_along(Editor& edit, int tensor, int axis, int start, int size, int result) {
  Shape sizes = edit.tensor(tensor).shape;
  std::vector<int> starts(sizes.size());
  starts[axis] = start;
  sizes[axis] = size;
  return add_slice(edit, tensor, starts, sizes, result);
}

int add_join(Editor& edit, const std::vector<int>& parts, int axis, int result) {
  if (result == absent && parts.size() == 1) {
    return parts.front();
  }
  Shape shape = edit.tensor(parts.front()).shape;
  shape[axis] = 0;
  for (const int part : parts) {
    shape[axis] += edit.tensor(part).shape[axis];
  }
  result = given_or_new(edit, result, shape, "joined");
  schema::ConcatenationOptionsT options;
  options.axis = axis;
  set_options(edit.add(OpCode::CONCATENATION, parts, {result}), options);
  return result;
}

void finish(Editor& edit, int op, int tensor) {
  const int result = edit.output(op);
  if (edit.tensor(tensor).shape == edit.tensor(result).shape) {
    edit.bypass(op, tensor);
  } else {
    add_reshape(edit, tensor, edit.tensor(result).shape, result);
  }
}

}  // namespace tqlint::spelling
