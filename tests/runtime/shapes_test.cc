#include "runtime/shapes.h"

#include <doctest/doctest.h>

#include "runtime/graphs.h"

namespace tqlint {

TEST_CASE("shape arithmetic is followed") {
  TestGraph test;
  const int like = test.op(OpCode::SHAPE, {test.input({3, 4})}, TensorType::INT32);
  const int output = test.op(OpCode::RESHAPE, {test.input({12}), like});
  const InferredShapes inferred = infer_shapes(test.model);
  CHECK(inferred.problems.empty());
  CHECK(inferred.shapes[{0, output}] == Shape{3, 4});
}

TEST_CASE("fixed sizes that do not fit are a certain problem") {
  TestGraph test;
  test.op(OpCode::RESHAPE, {test.input({1, 10}), test.ints({3, -1})});
  const InferredShapes inferred = infer_shapes(test.model);
  REQUIRE(inferred.problems.size() == 1);
  CHECK(inferred.problems.front().is_certain);
}

TEST_CASE("an open dimension whose stored size does not fit is no problem if another size does") {
  TestGraph test;
  test.op(OpCode::RESHAPE, {test.input({1, 1}, {1, -1}), test.ints({3, -1})});
  CHECK(infer_shapes(test.model).problems.empty());
}

TEST_CASE("an open dimension that no size tried fits is only suspect") {
  TestGraph test;
  test.op(OpCode::RESHAPE, {test.input({1, 1}, {1, -1}), test.ints({11, -1})});
  const InferredShapes inferred = infer_shapes(test.model);
  REQUIRE(inferred.problems.size() == 1);
  CHECK_FALSE(inferred.problems.front().is_certain);
}

TEST_CASE("an unknown operator hides the shapes after it, and is no problem") {
  TestGraph test;
  const int unknown = test.op(OpCode::CUSTOM, {test.input({1, 10})});
  const int output = test.op(OpCode::RESHAPE, {unknown, test.ints({3, -1})});
  const InferredShapes inferred = infer_shapes(test.model);
  CHECK(inferred.problems.empty());
  CHECK_FALSE(inferred.shapes[{0, output}].has_value());
}

}  // namespace tqlint
