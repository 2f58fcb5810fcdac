#include "rewrite/proof.h"

#include <cmath>

#include <doctest/doctest.h>

#include "model/options.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

/// y = x * factor, for x of [batch, 8] with an open batch.
Model scaling(float factor) {
  const Tensor open{.shape = {1, 8}, .shape_signature = {-1, 8}, .has_rank = true};
  Subgraph graph{.tensors = {open, open, {.name = "factor", .data = Bytes::of(std::vector{factor})}},
                 .operators = {{.code = OpCode::MUL, .inputs = {0, 2}, .outputs = {1}}},
                 .inputs = {0},
                 .outputs = {1}};
  graph.tensors[0].name = "x";
  graph.tensors[1].name = "y";
  return {.subgraphs = {graph}};
}

Proof::Verdict judged(const Model& before, const Model& after) {
  return Proof({}, {}).judge(before, after);
}

TEST_CASE("a change holds down to 60 dB and no further") {
  CHECK(judged(scaling(1), scaling(1.0009F)).holds);
  const Proof::Verdict verdict = judged(scaling(1), scaling(1.002F));
  CHECK_FALSE(verdict.holds);
  CHECK(verdict.remark == "output 'y' kept only 54.0 dB of the 60 needed");
}

TEST_CASE("small drifts do not add up") {
  Proof proof({}, {});
  CHECK(proof.judge(scaling(1), scaling(1.0007F)).holds);
  CHECK_FALSE(proof.judge(scaling(1.0007F), scaling(1.0014F)).holds);
}

TEST_CASE("an output that is no longer finite has changed") {
  CHECK_FALSE(judged(scaling(1), scaling(NAN)).holds);
  CHECK(judged(scaling(NAN), scaling(NAN)).holds);
}

TEST_CASE("a state that lasts from one call to the next is a change") {
  const auto plus_last_input = [](float share) {
    constexpr int width = 8;
    std::vector<float> identity(size_t{width} * width);
    std::vector<float> over_time;
    for (size_t i = 0; i < width; ++i) {
      identity[i * (width + 1)] = 1;
      over_time.insert(over_time.end(), {share, 1});
    }
    Model model = scaling(1);
    Subgraph& graph = model.subgraphs[0];
    graph.tensors[0].shape_signature.clear();
    graph.tensors[2] = {.shape = {width, width}, .data = Bytes::of(identity)};
    graph.tensors.push_back({.shape = {width, 2}, .data = Bytes::of(over_time)});
    graph.tensors.push_back({.shape = {1, 2 * width}, .has_rank = true, .is_variable = true});
    graph.operators = {{.code = OpCode::SVDF, .inputs = {0, 2, 3, absent, 4}, .outputs = {1}}};
    schema::SVDFOptionsT options;
    options.rank = 1;
    set_options(graph.operators[0], options);
    return model;
  };
  CHECK(judged(scaling(1), plus_last_input(0)).holds);
  CHECK(judged(scaling(1), plus_last_input(1)).remark.starts_with("output 'y' kept only"));
}

TEST_CASE("a renamed output fails") {
  Model renamed = scaling(1);
  renamed.tensor({0, 1}).name = "z";
  CHECK_FALSE(judged(scaling(1), renamed).holds);
}

TEST_CASE("an open dimension must still work at other sizes") {
  Model model = scaling(1);
  Editor edit(model, 0);
  edit.replace(0);
  edit.add(OpCode::RESHAPE, {0, edit.add_ints({1, 8}, "shape")}, {1});
  edit.commit();
  CHECK_FALSE(judged(scaling(1), model).holds);

  model.tensor({0, 0}).shape_signature.clear();
  CHECK(judged(scaling(1), model).holds);
}

TEST_CASE("a model that cannot run is judged by its shapes, and the verdict says so") {
  Model unknown = scaling(1);
  unknown.subgraphs[0].operators[0].code = OpCode::CUSTOM;
  const Proof::Verdict verdict = judged(unknown, scaling(1));
  CHECK(verdict.holds);
  CHECK(verdict.remark.starts_with("the model did not run before it"));

  Model flattened = scaling(1);
  Editor edit(flattened, 0);
  edit.replace(0);
  edit.add(OpCode::RESHAPE, {0, edit.add_ints({-1}, "shape")}, {1});
  edit.commit();
  CHECK_FALSE(judged(unknown, flattened).holds);
}

}  // namespace
}  // namespace tqlint
