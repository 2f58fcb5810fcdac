#include "model/value.h"

#include <doctest/doctest.h>

#include "base/error.h"

namespace tqlint {

TEST_CASE("codes newer than the schema have names") {
  CHECK(name_of(OpCode::CONV_2D) == "CONV_2D");
  CHECK(name_of(static_cast<OpCode>(300)) == "OPERATOR_300");
  CHECK(name_of(TensorType::BFLOAT16) == "bfloat16");
  CHECK(name_of(static_cast<TensorType>(99)) == "type_99");
  CHECK(name_of(Operator{.code = OpCode::CUSTOM, .custom_code = "FlexErf"}) == "FlexErf");
}

TEST_CASE("element counts do not overflow") {
  constexpr int large = 1 << 30;
  CHECK(checked_element_count(Shape{}) == 1);
  CHECK(checked_element_count(Shape{large, large, 4}) == size_t{1} << 62U);
  CHECK(checked_element_count(Shape{large, large, large, 0}) == 0);
  CHECK_FALSE(checked_element_count(Shape{large, large, 5}));
  CHECK_FALSE(checked_element_count(Shape{0, -1}));
}

TEST_CASE("a value is zeroed, and its clone is its own") {
  const Value value = make_value(TensorType::INT16, {1, 2});
  value.as<int16_t>()[1] = -7;
  const Value copy = clone(value);
  value.as<int16_t>()[1] = 1;
  CHECK(integers_of(copy) == std::vector<int64_t>{0, -7});
  CHECK(make_value(TensorType::INT16, {0}).data != nullptr);
  CHECK_THROWS_AS(integers_of(make_value(TensorType::FLOAT32, {})), Error);
}

TEST_CASE("an impossible value is refused") {
  CHECK_THROWS_WITH_AS(make_value(TensorType::INT8, {2, -1}), "the shape [2,-1] has a negative dimension",
                       Error);
  CHECK_THROWS_WITH_AS(make_value(TensorType::FLOAT32, {1 << 30}),
                       "float32 [1073741824] exceeds the tensor size limit of 2.15 GB", Error);
}

TEST_CASE("a file's bytes never stand for a variant") {
  CHECK(constant_value({.type = TensorType::VARIANT, .data = Bytes::of("anything")}).data == nullptr);
}

}  // namespace tqlint
