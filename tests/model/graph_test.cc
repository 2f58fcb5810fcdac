#include <doctest/doctest.h>

#include "base/error.h"
#include "model/edit.h"
#include "model/entry.h"
#include "model/extras.h"
#include "model/links.h"
#include "model/more_options.h"
#include "sample.h"

namespace tqlint {

TEST_CASE("links name each consumer once and skip absent inputs") {
  Subgraph graph = sample_model().subgraphs[0];
  graph.operators[1].inputs = {2, absent, 0, 0};
  const Links links = links_of(graph);
  CHECK(links.producer == std::vector{absent, absent, 0, 1});
  CHECK(links.consumers == std::vector<std::vector<int>>{{0, 1}, {0}, {1}, {}});
}

TEST_CASE("called subgraphs come from either union") {
  schema::WhileOptionsT loop;
  loop.cond_subgraph_index = 4;
  loop.body_subgraph_index = 2;
  Operator op{.code = OpCode::WHILE};
  set_options(op, loop);
  CHECK(called_subgraphs(op) == std::vector{4, 2});

  schema::StableHLOCompositeOptionsT composite;
  composite.decomposition_subgraph_index = 3;
  op.code = OpCode::STABLEHLO_COMPOSITE;
  auto more = std::make_shared<MoreOptions>();
  more->builtin.Set(composite);
  auto options = std::make_shared<Options>();
  options->more = more;
  op.options = options;
  CHECK(called_subgraphs(op) == std::vector{3});
  CHECK(called_subgraphs(Operator{}).empty());
}

TEST_CASE("options of another kind read as the defaults") {
  CHECK(options_of<schema::Conv2DOptionsT>(call_to(5)).dilation_w_factor == 1);
  CHECK(more_options_of<schema::StablehloWhileOptionsT>(call_to(5)).body_subgraph_index == 0);
}

TEST_CASE("replacing an input or output changes the signature too") {
  Model model = sample_model();
  const int added = add_tensor(model.subgraphs[0], {.name = "new"});
  replace_input(model, 0, 0, added);
  replace_outputs(model, 0, {2});
  CHECK(model.subgraphs[0].inputs == std::vector{4});
  CHECK(model.signatures[0].inputs[0].tensor == 4);
  CHECK(model.subgraphs[0].outputs == std::vector{2});
  CHECK(model.signatures[0].outputs[0].tensor == 2);
}

TEST_CASE("removing tensors renumbers every reference and keeps tensors of scales") {
  Model model = sample_model();
  Subgraph& graph = model.subgraphs[0];
  const int scales = add_tensor(graph, {.name = "scales"});
  graph.tensors[1].extras =
      std::make_shared<TensorExtras>(TensorExtras{.tensor_scales = TensorScales{.scales = scales}});
  graph.operators = {{.inputs = {0, 1, absent}, .outputs = {3}}};

  CHECK(remove_unused_tensors(model).of_subgraph(0) == std::vector{0, 1, absent, 2, 3});
  CHECK(graph.operators[0].inputs == std::vector{0, 1, absent});
  CHECK(graph.operators[0].outputs == std::vector{2});
  CHECK(graph.outputs == std::vector{2});
  CHECK(model.signatures[0].outputs[0].tensor == 2);
  CHECK(*tensor_scales_of(graph.tensors[1]) == TensorScales{.scales = 3});
}

TEST_CASE("metadata is set once by name") {
  Model model;
  set_metadata(model, "key", Bytes::of("old"));
  set_metadata(model, "key", Bytes::of("new"));
  REQUIRE(model.metadata.size() == 1);
  CHECK(find_metadata(model, "key")->data.text() == "new");
  remove_metadata(model, "key");
  CHECK(find_metadata(model, "key") == nullptr);
}

TEST_CASE("ports are in the subgraph's order, under the signature's names") {
  Model model = sample_model();
  model.subgraphs[0].outputs = {3, 2, 3, 0};
  model.signatures[0].outputs = {{"a", 2}, {"b", 3}, {"c", 3}};
  const Entry entry = entries_of(model).at(0);
  std::vector<std::string> names;
  for (const Port& port : entry.outputs) {
    names.push_back(port.name);
  }
  CHECK(names == std::vector<std::string>{"b", "a", "c", "x"});
}

TEST_CASE("the first subgraph is an entry even with no signature") {
  Model model = sample_model();
  model.subgraphs.resize(3, model.subgraphs[0]);
  model.signatures[0].subgraph = 2;
  const std::vector<Entry> entries = entries_of(model);
  REQUIRE(entries.size() == 2);
  CHECK(entries[0].inputs[0].name == "x");
  CHECK(entries[1].inputs[0].tensor == Place{2, 0});
  CHECK_THROWS_WITH_AS(check_port_name("--std", "out", model, Side::inputs),
                       "--std: the model has no input named 'out'; it has 'x' and 'main:in'", Error);
}

TEST_CASE("a port answers to its own name and its tensor's") {
  Model model = sample_model();
  model.tensor({0, 0}).name = "x:0";
  const Entry entry = entries_of(model).at(0);
  for (const char* name : {"in", "x:0", "main:in", "main:x:0"}) {
    CHECK(names_port(name, model, entry, entry.inputs[0]));
  }
  for (const char* name : {"x", "0", "other:in", "main:", "out"}) {
    CHECK_FALSE(names_port(name, model, entry, entry.inputs[0]));
  }
  const std::vector<Named<int>> values{{"in", 1}, {"", 2}};
  CHECK(*value_for(values, model, entry, entry.inputs[0]) == 1);
  CHECK(*value_for(values, model, entry, entry.outputs[0]) == 2);
}

}  // namespace tqlint
