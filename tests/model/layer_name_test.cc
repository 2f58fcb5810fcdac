#include "model/layer_name.h"

#include <doctest/doctest.h>

namespace tqlint {
namespace {

std::string layer_of(const std::string& output, const std::string& weights = "w") {
  const Subgraph graph{
      .tensors = {{.name = weights, .shape = {1, 1}, .data = Bytes::of(std::vector{1.0F})}, {.name = output}},
      .outputs = {1}};
  return layer_name(graph, {.inputs = {0}, .outputs = {1}});
}

}  // namespace

TEST_CASE("a fused tensor is named after the layer that does the work") {
  CHECK(layer_of("model/act/Relu;model/bn/FusedBatchNormV3;model/conv2d_1/Conv2D1") == "model/conv2d_1");
  CHECK(layer_of("model/activation/Relu;model/add/add") == "model/activation");
}

TEST_CASE("scopes inside a layer are dropped, but never the layer") {
  CHECK(layer_of("model/conv1d_2/Conv1D/SpaceToBatchND") == "model/conv1d_2");
  CHECK(layer_of("model/conv1d/conv1d/ExpandDims") == "model/conv1d");
  CHECK(layer_of("outer/inner/dense/MatMul") == "outer/inner/dense");
}

TEST_CASE("a renamed output is known by its weights") {
  CHECK(layer_of("Identity", "model/dense_9/MatMul") == "model/dense_9");
  CHECK(layer_of("Identity", "arith.constant") == "Identity");
}

}  // namespace tqlint
