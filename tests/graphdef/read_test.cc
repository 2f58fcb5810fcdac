#include "graphdef/read.h"

#include <doctest/doctest.h>

#include "base/files.h"

namespace tqlint {
namespace {

SourceGraph read(const std::string& path) {
  return read_source_graph(map_file(graph_file_of(path)), path);
}

TEST_CASE("a SavedModel's ports are those of its signature") {
  const SourceGraph graph = read("fixtures/source/gru_open/");
  CHECK(graph.is_saved_model);
  CHECK(graph.path == "fixtures/source/gru_open");
  REQUIRE(graph.signatures.size() == 1);
  const SourceSignature& signature = graph.signatures.front();
  CHECK(signature.key == "serving_default");
  REQUIRE(signature.inputs.size() == 1);
  CHECK(signature.inputs[0].name == "x");
  CHECK(signature.inputs[0].tensor == "serving_default_x:0");
  CHECK(signature.inputs[0].type == SourceType::float32);
  CHECK(signature.inputs[0].shape == SourceShape({-1, 5, 3}));
  REQUIRE(signature.outputs.size() == 1);
  CHECK(signature.outputs[0].name == "y");
  CHECK(signature.outputs[0].shape == SourceShape({-1, 4}));
}

TEST_CASE("a frozen graph's ports are its placeholders and the nodes that nothing reads") {
  const SourceGraph graph = read("fixtures/gather/const_int64.pb");
  const SourceSignature& signature = graph.signatures.at(0);
  REQUIRE(signature.inputs.size() == 1);
  CHECK(signature.inputs[0].name == "input");
  CHECK(signature.inputs[0].shape == SourceShape({1, 8, 16}));
  REQUIRE(signature.outputs.size() == 1);
  CHECK(signature.outputs[0].name == "LogSoftmax");
}

TEST_CASE("the loose ends of TensorFlow 1's control flow are no outputs") {
  for (const char* path : {"fixtures/source/loop_tf1.pb", "fixtures/source/learning_phase.pb"}) {
    const SourceGraph graph = read(path);
    REQUIRE(graph.signatures.at(0).outputs.size() == 1);
    CHECK(graph.signatures[0].outputs[0].name == "y");
  }
}

TEST_CASE("calls are inlined, and the saver is left out") {
  const SourceGraph graph = read("fixtures/source/inverse");
  std::vector<std::string> ops;
  ops.reserve(graph.order.size());
  for (const int node : graph.order) {
    ops.push_back(graph.nodes[node].op);
  }
  CHECK(ops == std::vector<std::string>{"Placeholder", "Const", "AddV2", "MatrixInverse"});
}

}  // namespace
}  // namespace tqlint
