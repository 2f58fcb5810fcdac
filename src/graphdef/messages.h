#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "graphdef/graph.h"

/// TensorFlow's protocol buffers as they are stored, less what linting does not need. They view the file.
namespace tqlint::stored {

struct Node {
  std::string_view name;
  std::string_view op;
  std::vector<std::string_view> inputs;  ///< "node", "node:1", or in a function "node:output:1".
  std::vector<std::string_view> control_inputs;
  std::vector<std::string_view> functions;  ///< What it calls, but for the body of a loop.
  std::string_view body;
  std::vector<SourceShape> output_shapes;
  SourceAttributes attributes;
};

struct Argument {
  std::string_view name;
  SourceType type = SourceType::unknown;
};

/// A function, or the top level of a graph, which has only nodes.
struct Function {
  std::vector<Argument> arguments;
  std::vector<Node> nodes;
  std::vector<std::string_view> results;
  std::string_view implements;
  std::map<std::string_view, size_t> node_named;
  std::map<std::string_view, size_t> argument_named;
};

struct Graph {
  Function top;
  std::map<std::string_view, Function> library;
  std::vector<SourceSignature> signatures;  ///< Their ports have no nodes yet.
};

/// These throw Error, with the cause alone.
Graph parse_graph_def(std::string_view bytes);
Graph parse_saved_model(std::string_view bytes);

}  // namespace tqlint::stored
