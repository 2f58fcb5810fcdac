#include "sample.h"

#include "model/options.h"
#include "model/read.h"
#include "model/write.h"

namespace tqlint {

Model sample_model() {
  Subgraph graph{.inputs = {0}, .outputs = {3}};
  for (const char* name : {"x", "w", "sum", "y"}) {
    graph.tensors.push_back({.name = name, .shape = {2}});
  }
  graph.tensors[1].data = Bytes::of(std::vector<float>{1, 2});
  graph.operators.push_back({.code = OpCode::ADD, .inputs = {0, 1}, .outputs = {2}});
  graph.operators.push_back({.code = OpCode::MUL, .inputs = {2, 0}, .outputs = {3}});
  Model model;
  model.subgraphs.push_back(std::move(graph));
  model.signatures.push_back({.key = "main", .inputs = {{"in", 0}}, .outputs = {{"out", 3}}});
  return model;
}

Operator call_to(int subgraph) {
  schema::CallOnceOptionsT options;
  options.init_subgraph_index = subgraph;
  Operator op{.code = OpCode::CALL_ONCE};
  set_options(op, options);
  return op;
}

Model reread(const Model& model) {
  return read_model(write_model(model), "m.tflite");
}

}  // namespace tqlint
