#include "model/validate.h"

#include <doctest/doctest.h>

#include "base/error.h"
#include "model/extras.h"
#include "sample.h"

namespace tqlint {
namespace {

/// Why a model is not valid, or nothing.
std::string refusal(const Model& model) {
  try {
    validate(model);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

bool refused_for(const Model& model, std::string_view cause) {
  return refusal(model).find(cause) != std::string::npos;
}

/// The sample with `tensor` added, which nothing uses.
Model with_tensor(Tensor tensor) {
  Model model = sample_model();
  model.subgraphs[0].tensors.push_back(std::move(tensor));
  return model;
}

Model with_constant(TensorType type, Shape shape, size_t bytes) {
  return with_tensor({.type = type, .shape = std::move(shape), .data = Bytes::of(std::vector<char>(bytes))});
}

Model with_strings(int count, std::vector<int32_t> words) {
  return with_tensor({.type = TensorType::STRING, .shape = {count}, .data = Bytes::of(std::move(words))});
}

/// Of a [2,4] matrix in blocks of [1,2], the last block of the first row.
Sparsity one_block() {
  return {{0, 1, 2}, {1}, {{.dense_size = 2}, {true, 0, {0, 1, 1}, {1}}, {.dense_size = 2}}};
}

Model with_sparse(Sparsity sparsity, size_t stored = 2) {
  return with_tensor(
      {.shape = {2, 4},
       .data = Bytes::of(std::vector<float>(stored)),
       .extras = std::make_shared<TensorExtras>(TensorExtras{.sparsity = std::move(sparsity)})});
}

/// Each subgraph calls the one before it twice.
Model call_chain(int length) {
  Model model;
  model.subgraphs.resize(length);
  for (int subgraph = 1; subgraph < length; ++subgraph) {
    model.subgraphs[subgraph].operators.assign(2, call_to(subgraph - 1));
  }
  return model;
}

}  // namespace

TEST_CASE("every index is checked") {
  Model model = sample_model();
  Subgraph& graph = model.subgraphs[0];
  CHECK(refusal(model) == "");
  graph.operators[0].intermediates = {2};
  for (int* index : {graph.inputs.data(), graph.outputs.data(), graph.operators[1].inputs.data(),
                     graph.operators[1].outputs.data(), graph.operators[0].intermediates.data(),
                     &model.signatures[0].subgraph, &model.signatures[0].inputs[0].tensor,
                     &model.signatures[0].outputs[0].tensor}) {
    for (const int wrong : {-2, 4}) {
      const int right = std::exchange(*index, wrong);
      CHECK(refused_for(model, "refers to"));
      *index = right;
    }
  }
  graph.operators[1].inputs[0] = absent;
  CHECK(refusal(model) == "");
  graph.operators[1].outputs[0] = absent;
  CHECK(refusal(model) == "damaged: operator 1 (MUL) refers to tensor -1 among only 4");
}

TEST_CASE("a constant needs the bytes of its shape") {
  CHECK(refusal(with_constant(TensorType::FLOAT32, {2, 3}, 23)) ==
        "damaged: tensor 4 ('') has 23 bytes, too few for the 6 elements of float32 [2,3]");
  CHECK(refusal(with_constant(TensorType::INT4, {5}, 3)) == "");
  CHECK(refused_for(with_constant(TensorType::INT4, {5}, 2), "too few"));
  CHECK(refusal(with_constant(TensorType::INT2, {8}, 2)) == "");
  CHECK(refused_for(with_constant(TensorType::INT64, {1 << 30, 1 << 30, 2}, 8), "too few"));
  CHECK(refused_for(with_constant(TensorType::INT8, {-1}, 1), "impossible shape"));
}

TEST_CASE("a tensor that is computed may have an impossible shape, but not any rank") {
  CHECK(refusal(with_tensor({.shape = {1, -3}})) == "");
  CHECK(refused_for(with_tensor({.shape = Shape(max_tensor_rank + 1, 1)}), "rank limit"));
}

TEST_CASE("strings lie within their buffer") {
  CHECK(refusal(with_strings(2, {2, 16, 17, 20, 0})) == "");
  CHECK(refused_for(with_strings(3, {2, 16, 17, 20, 0}), "3 strings"));
  CHECK(refused_for(with_strings(2, {-1, 16, 17, 20, 0}), "2 strings"));
  CHECK(refused_for(with_strings(2, {2, 16, 17, 21, 0}), "outside"));
  CHECK(refused_for(with_strings(2, {2, 17, 16, 20, 0}), "outside"));
}

TEST_CASE("a sparse constant agrees with its shape and its data") {
  CHECK(refusal(with_sparse(one_block())) == "");
  CHECK(refused_for(with_sparse(one_block(), 1), "2 stored elements"));
  Sparsity sparsity = one_block();
  sparsity.levels[1].indices = {2};
  CHECK(refused_for(with_sparse(sparsity), "is sparse"));
}

TEST_CASE("a vector's scales lie along it, whatever axis they name") {
  const auto with_scales = [](size_t scales, int axis) {
    return with_tensor(
        {.shape = {3}, .quantization = {std::vector<float>(scales, 1), std::vector<int64_t>(scales), axis}});
  };
  CHECK(refusal(with_scales(3, 3)) == "");
  CHECK(refused_for(with_scales(2, 3), "2 scales for axis 3"));
  CHECK(refused_for(with_scales(3, -1), "along axis -1"));
}

TEST_CASE("scales fit their axis") {
  const auto with_scales = [](size_t scales, size_t zero_points, int axis) {
    return with_tensor(
        {.shape = {2, 3},
         .quantization = {std::vector<float>(scales, 1), std::vector<int64_t>(zero_points), axis}});
  };
  CHECK(refusal(with_scales(3, 3, 1)) == "");
  CHECK(refusal(with_scales(0, 1, 7)) == "");
  CHECK(refused_for(with_scales(3, 1, 1), "3 scales but 1 zero point"));
  CHECK(refused_for(with_scales(3, 3, 0), "3 scales for axis 0"));
  CHECK(refused_for(with_scales(1, 1, 2), "along axis 2"));
  const TensorExtras blocks{.tensor_scales = TensorScales{.scales = 5}};
  CHECK(refused_for(with_tensor({.extras = std::make_shared<TensorExtras>(blocks)}), "refers to tensor 5"));
}

TEST_CASE("a tensor is written once, before it is read") {
  Model model = sample_model();
  Subgraph& graph = model.subgraphs[0];
  const auto refusal_of_output = [&](int op, int tensor) {
    Model changed = model;
    changed.subgraphs[0].operators[op].outputs.push_back(tensor);
    return refusal(changed);
  };
  CHECK(refusal_of_output(1, 2) ==
        "damaged: operator 1 (MUL) writes tensor 2 ('sum'), which has a value already");
  CHECK(refusal_of_output(0, 0) ==
        "damaged: operator 0 (ADD) writes tensor 0 ('x'), which has a value already");
  CHECK(refusal_of_output(1, 1) == "damaged: operator 1 (MUL) writes to the constant tensor 1 ('w')");

  std::swap(graph.operators[0], graph.operators[1]);
  CHECK(refusal(model) == "damaged: operator 1 (ADD) writes tensor 2 ('sum'), which is read before that");
  graph.tensors[2].is_variable = true;
  CHECK(refusal(model) == "");
  graph.tensors[1].is_variable = true;
  CHECK(refused_for(model, "both a constant and a variable"));
}

TEST_CASE("calls between subgraphs come to an end") {
  CHECK(refusal(call_chain(max_subgraph_nesting)) == "");
  CHECK(refused_for(call_chain(max_subgraph_nesting + 1), "nesting limit"));
  Model model = call_chain(3);
  model.subgraphs[0].operators = {call_to(2)};
  CHECK(refusal(model) == "damaged: subgraph 0 calls itself");
  model.subgraphs[0].operators = {call_to(3)};
  CHECK(refused_for(model, "refers to subgraph 3"));
  CHECK(refused_for(Model{}, "no subgraph"));
}

}  // namespace tqlint
