#include "runtime/session.h"

#include <algorithm>
#include <numeric>

#include <doctest/doctest.h>

#include "base/parallel.h"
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

TEST_CASE("no operator sees an input of a negative size") {
  TestGraph test;
  test.op(OpCode::NEG, {test.input({7, -2})});
  CHECK_THROWS_WITH_AS(Program(test.model, 0, std::vector<Shape>{{7, -2}}, litert_reference_rounding),
                       doctest::Contains("cannot have the shape"), Error);
}

TEST_CASE("threads share a program, and pack its weights together") {
  constexpr int width = 512;
  std::vector<float> weights(size_t{width} * width);
  for (size_t unit = 0; unit < width; ++unit) {
    weights[unit * (width + 1)] = static_cast<float>(unit);
  }
  TestGraph dense;
  const int input = dense.input({1, width});
  const int matrix =
      add_tensor(dense.graph(), {.shape = {width, width}, .data = Bytes::of(std::move(weights))});
  dense.op(OpCode::FULLY_CONNECTED, {input, matrix, absent});
  Value ones = vector_of(TensorType::FLOAT32, std::vector(width, 1.0F));
  ones.shape = {1, width};
  std::vector<float> expected(width);
  std::iota(expected.begin(), expected.end(), 0.0F);

  for (int round = 0; round < 5; ++round) {
    const Program program(dense.model, 0, std::span(&ones.shape, 1), litert_reference_rounding);
    for_each_in_order({.threads = 4}, "running", 8, [&](int /*thread*/, size_t /*sample*/) -> Merge {
      Session session(program);
      const Value output = clone(session.run(std::span(&ones, 1)).front());
      return [&, output] { CHECK(std::ranges::equal(output.as<float>(), expected)); };
    });
  }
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
