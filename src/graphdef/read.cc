#include "graphdef/read.h"

#include <algorithm>
#include <array>
#include <set>

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "graphdef/flatten.h"
#include "model/foreign.h"

namespace tqlint {
namespace {

constexpr std::string_view saved_model_file = "saved_model.pb";

/// Nodes that nothing reads in a graph that was saved whole, and that are no outputs for all that.
bool is_housekeeping(std::string_view op) {
  constexpr auto prefixes = std::to_array<std::string_view>(
      {"Apply", "Assert", "Assign", "Const", "Initialize", "IsVariableInitialized", "LookupTableImport",
       "MergeV2Checkpoints", "NoOp", "Placeholder", "ReadVariableOp", "ResourceApply", "Restore", "Save",
       "Switch", "Var"});
  return op.ends_with("Summary") ||
         std::ranges::any_of(prefixes, [&](std::string_view prefix) { return op.starts_with(prefix); });
}

/// The node whose value an Identity gives a name to, or the node itself.
const stored::Node& behind(const stored::Function& top, const stored::Node& node) {
  if (node.op != "Identity" || node.inputs.empty()) {
    return node;
  }
  const auto found = top.node_named.find(node.inputs.front().substr(0, node.inputs.front().find(':')));
  return found == top.node_named.end() ? node : top.nodes[found->second];
}

SourcePort port_of(const stored::Node& node) {
  return {std::string(node.name), std::string(node.name) + ":0", node.attributes.type, node.attributes.shape};
}

/// A frozen graph does not say what its inputs and outputs are.
SourceSignature guess_signature(const stored::Function& top) {
  std::set<std::string_view> used;
  for (const stored::Node& node : top.nodes) {
    for (const std::string_view input : node.inputs) {
      used.insert(input.substr(0, input.find(':')));
    }
    used.insert(node.control_inputs.begin(), node.control_inputs.end());
  }
  SourceSignature signature;
  std::vector<SourcePort> loop_ends;  // A loop leaves one for each variable, wanted or not.
  for (const stored::Node& node : top.nodes) {
    if (node.op == "Placeholder" && used.contains(node.name)) {
      signature.inputs.push_back(port_of(node));
    } else if (!used.contains(node.name) && !is_housekeeping(behind(top, node).op)) {
      (behind(top, node).op == "Exit" ? loop_ends : signature.outputs).push_back(port_of(node));
    }
  }
  if (signature.outputs.empty()) {
    signature.outputs = std::move(loop_ends);
  }
  return signature;
}

SourceGraph read_frozen_graph(std::string_view bytes) {
  if (bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size())).starts_with("node {")) {
    fail("it is in text form; save it with tf.io.write_graph(..., as_text=False)");
  }
  stored::Graph stored = stored::parse_graph_def(bytes);
  stored.signatures = {guess_signature(stored.top)};
  if (stored.signatures.front().outputs.empty()) {
    fail("it computes no output, and may be cut short");
  }
  return flatten(stored);
}

SourceGraph read_saved_model(std::string_view bytes) {
  const stored::Graph stored = stored::parse_saved_model(bytes);
  if (stored.signatures.empty()) {
    fail("it has no signature, which the converter needs too; pass signatures= to tf.saved_model.save");
  }
  return flatten(stored);
}

std::string directory_of(const std::string& file) {
  const size_t slash = file.rfind('/');
  return slash == std::string::npos ? "." : file.substr(0, std::max<size_t>(slash, 1));
}

}  // namespace

std::string graph_file_of(const std::string& path) {
  const std::string file = path + (path.ends_with('/') ? "" : "/") + std::string(saved_model_file);
  return !path.empty() && access(file.c_str(), F_OK) == 0 ? file : path;
}

bool is_source_graph(const Bytes& content) {
  const FileKind kind = kind_of_file(content);
  return kind == FileKind::frozen_graph || kind == FileKind::saved_model;
}

SourceGraph read_source_graph(const Bytes& content, const std::string& path) {
  const bool is_saved_model = kind_of_file(content) == FileKind::saved_model;
  const std::string file = graph_file_of(path);
  try {
    SourceGraph graph = is_saved_model ? read_saved_model(content.text()) : read_frozen_graph(content.text());
    graph.is_saved_model = is_saved_model;
    graph.path = is_saved_model ? directory_of(file) : file;
    return graph;
  } catch (const Error& error) {
    fail("{}: cannot read this {}: {}", printable(file), is_saved_model ? "SavedModel" : "frozen graph",
         error.what());
  }
}

}  // namespace tqlint
