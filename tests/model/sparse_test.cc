#include "model/sparse.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "base/error.h"
#include "model/constants.h"

namespace tqlint {
namespace {

Sparsity::Level dense(int size) {
  return {.dense_size = size};
}

Sparsity::Level compressed(std::vector<int> segments, std::vector<int> indices) {
  return {.compressed = true, .segments = std::move(segments), .indices = std::move(indices)};
}

/// A matrix of 2 by 4 that stores the elements 1 and 2.
std::vector<float> densified(const Sparsity& sparsity) {
  const Tensor tensor{.shape = {2, 4},
                      .data = Bytes::of(std::vector<float>{1, 2}),
                      .extras = std::make_shared<TensorExtras>(TensorExtras{.sparsity = sparsity})};
  check_constant(tensor);
  const Value value = constant_value(tensor);
  return {value.as<float>().begin(), value.as<float>().end()};
}

void check_refused(const Sparsity& sparsity, const char* flaw) {
  CHECK_THROWS_WITH_AS(densified(sparsity), doctest::Contains(flaw), Error);
}

TEST_CASE("stored elements go to their rows, or to their block") {
  CHECK(densified({{0, 1}, {}, {dense(2), compressed({0, 1, 2}, {3, 0})}}) ==
        std::vector<float>{0, 0, 0, 1, 2, 0, 0, 0});
  CHECK(densified({{0, 1, 2}, {1}, {dense(2), compressed({0, 0, 1}, {1}), dense(2)}}) ==
        std::vector<float>{0, 0, 0, 0, 0, 0, 1, 2});
}

TEST_CASE("levels that do not describe the shape are refused") {
  const Sparsity::Level rows = compressed({0, 1, 2}, {1, 0});
  check_refused({{0}, {}, {dense(2)}}, "do not match");
  check_refused({{0, 0}, {}, {dense(2), rows}}, "do not match");
  check_refused({{0, -1}, {}, {dense(2), rows}}, "do not match");
  check_refused({{0, 1}, {}, {dense(3), rows}}, "dense dimension of 3");
  check_refused({{0, 1, 2}, {1}, {dense(2), rows, dense(0)}}, "blocks");
  check_refused({{0, 1, 2}, {1}, {dense(2), rows, dense(3)}}, "blocks");
  check_refused({{0, 1, 2}, {2}, {dense(2), rows, dense(1)}}, "do not match");
}

TEST_CASE("segments and indices that lead outside the data are refused") {
  const auto with_rows = [](const Sparsity::Level& rows) { return Sparsity{{0, 1}, {}, {dense(2), rows}}; };
  check_refused(with_rows(dense(4)), "too few for");
  check_refused(with_rows(compressed({0, 1, 3}, {0, 1, 2})), "too few for");
  check_refused(with_rows(compressed({0, 1}, {0, 1})), "segments");
  check_refused(with_rows(compressed({0, 2, 1}, {0, 1})), "segments");
  check_refused(with_rows(compressed({-1, 1, 2}, {0, 1})), "segments");
  check_refused(with_rows(compressed({0, 1, 9}, {0, 1})), "segments");
  check_refused(with_rows(compressed({0, 1, 2}, {4, 0})), "out of range");
  check_refused(with_rows(compressed({0, 1, 2}, {-1, 0})), "out of range");
}

}  // namespace
}  // namespace tqlint
