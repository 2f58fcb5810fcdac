#include "runtime/session.h"

#include <algorithm>

#include <doctest/doctest.h>

#include "runtime/failure.h"
#include "runtime/graphs.h"

namespace tqlint {
namespace {

template <class T>
Value vector_of(TensorType type, const std::vector<T>& elements) {
  Value value = make_value(type, {static_cast<int>(elements.size())});
  std::ranges::copy(elements, value.as<T>().begin());
  return value;
}

std::optional<OperatorError::Kind> failure_of(const Model& model, const std::vector<Shape>& shapes) {
  try {
    const Program program(model, 0, shapes, litert_reference_rounding);
  } catch (const OperatorError& error) {
    return error.kind;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("an operator whose shape the data decides is prepared again when that changes") {
  TestGraph test;
  const int data = test.input({4});
  const int size = test.input({1}, {}, TensorType::INT32);
  test.op(OpCode::NEG, {test.op(OpCode::SLICE, {data, test.ints({1}), size})});
  const Program program(test.model, 0, std::vector<Shape>{{4}, {1}}, litert_reference_rounding);
  Session session(program);

  const auto run = [&](int count) {
    const std::vector<Value> inputs{vector_of<float>(TensorType::FLOAT32, {1, 2, 3, 4}),
                                    vector_of<int32_t>(TensorType::INT32, {count})};
    const std::span<float> output = session.run(inputs).front().as<float>();
    return std::vector(output.begin(), output.end());
  };
  CHECK(run(1) == std::vector<float>{-2});
  CHECK(run(3) == std::vector<float>{-2, -3, -4});
  CHECK_THROWS_AS(run(4), OperatorError);
  CHECK(run(1) == std::vector<float>{-2});
}

TEST_CASE("our limits are told from the model's faults") {
  TestGraph unknown;
  unknown.op(OpCode::SKIP_GRAM, {unknown.input({4})});
  CHECK(failure_of(unknown.model, {{4}}) == OperatorError::Kind::unsupported);

  TestGraph huge;
  huge.op(OpCode::TILE, {huge.input({4}), huge.ints({1 << 28})});
  CHECK(failure_of(huge.model, {{4}}) == OperatorError::Kind::unsupported);

  TestGraph misfit;
  misfit.op(OpCode::RESHAPE, {misfit.input({4}), misfit.ints({5})});
  CHECK(failure_of(misfit.model, {{4}}) == OperatorError::Kind::invalid);
}

}  // namespace tqlint
