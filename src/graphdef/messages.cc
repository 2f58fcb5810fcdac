#include "graphdef/messages.h"

#include <algorithm>
#include <cstring>

#include <protozero/pbf_reader.hpp>

#include "base/error.h"

namespace tqlint::stored {
namespace {

/// Bounds the memory that a file of tiny messages can claim.
constexpr size_t most_repeats = 1'000'000;
constexpr size_t most_axes = 254;  // TensorFlow's own limit.
constexpr size_t longest_constant = 8;

/// One message, whose fields are looked up by number. A field of the wrong wire type counts as absent.
class Message {
 public:
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::vector<std::string_view> strings(uint32_t field) const {
    std::vector<std::string_view> values;
    for (protozero::pbf_reader reader = start(); reader.next(field, sized);) {
      if (values.size() == most_repeats) {
        fail("it has a list past the limit of {} entries", most_repeats);
      }
      const protozero::data_view view = reader.get_view();
      values.emplace_back(view.data(), view.size());
    }
    return values;
  }

  std::string_view string(uint32_t field) const {
    const std::vector<std::string_view> values = strings(field);
    return values.empty() ? std::string_view() : values.back();
  }

  Message message(uint32_t field) const { return Message(string(field)); }

  int64_t integer(uint32_t field) const {
    int64_t value = 0;
    for (protozero::pbf_reader reader = start(); reader.next(field, protozero::pbf_wire_type::varint);) {
      value = reader.get_int64();
    }
    return value;
  }

  SourceType type(uint32_t field) const { return static_cast<SourceType>(static_cast<int>(integer(field))); }

  std::vector<int64_t> first_packed_integers(uint32_t field, size_t count) const {
    std::vector<int64_t> values;
    for (protozero::pbf_reader reader = start(); reader.next(field, sized);) {
      for (const int64_t value : reader.get_packed_int64()) {
        if (values.size() == count) {
          return values;
        }
        values.push_back(value);
      }
    }
    return values;
  }

  std::map<std::string_view, std::string_view> map(uint32_t field) const {
    std::map<std::string_view, std::string_view> entries;
    for (const std::string_view entry : strings(field)) {
      entries[Message(entry).string(1)] = Message(entry).string(2);
    }
    return entries;
  }

 private:
  static constexpr auto sized = protozero::pbf_wire_type::length_delimited;

  protozero::pbf_reader start() const { return {bytes_.data(), bytes_.size()}; }

  std::string_view bytes_;
};

// The numbers of the fields that are read, by message.
// clang-format off
namespace saved_model { constexpr uint32_t meta_graphs = 2; }
namespace meta_graph { constexpr uint32_t info = 1, graph = 2, signatures = 5; }
namespace meta_info { constexpr uint32_t tags = 4; }
namespace signature_def { constexpr uint32_t inputs = 1, outputs = 2; }
namespace tensor_info { constexpr uint32_t name = 1, type = 2, shape = 3; }
namespace graph_def { constexpr uint32_t nodes = 1, library = 2; }
namespace library { constexpr uint32_t functions = 1; }
namespace function_def { constexpr uint32_t signature = 1, nodes = 3, results = 4, attributes = 5; }
namespace op_def { constexpr uint32_t name = 1, inputs = 2, outputs = 3; }
namespace arg_def { constexpr uint32_t name = 1, type = 3; }
namespace node_def { constexpr uint32_t name = 1, op = 2, inputs = 3, attributes = 5; }
namespace attr_value { constexpr uint32_t list = 1, text = 2, flag = 5, type = 6, shape = 7, tensor = 8, function = 10; }
namespace attr_list { constexpr uint32_t shapes = 7, functions = 9; }
namespace named_attrs { constexpr uint32_t name = 1; }
namespace shape_proto { constexpr uint32_t axes = 2, unknown_rank = 3; }
namespace axis_proto { constexpr uint32_t size = 1; }
namespace tensor_proto { constexpr uint32_t type = 1, content = 4, int32s = 7, int64s = 10; }
// clang-format on

SourceShape parse_shape(const Message& shape) {
  const std::vector<std::string_view> axes = shape.strings(shape_proto::axes);
  if (shape.integer(shape_proto::unknown_rank) != 0 || axes.size() > most_axes) {
    return std::nullopt;
  }
  std::vector<int64_t> sizes;
  sizes.reserve(axes.size());
  for (const std::string_view axis : axes) {
    sizes.push_back(std::max<int64_t>(Message(axis).integer(axis_proto::size), -1));
  }
  return sizes;
}

template <class Integer>
std::vector<int64_t> short_integers(const Message& tensor, uint32_t list_field) {
  const std::string_view content = tensor.string(tensor_proto::content);
  std::vector<int64_t> values = tensor.first_packed_integers(list_field, longest_constant + 1);
  for (size_t at = 0; at + sizeof(Integer) <= content.size() && values.size() <= longest_constant;
       at += sizeof(Integer)) {
    Integer value = 0;
    std::memcpy(&value, content.data() + at, sizeof value);
    values.push_back(value);
  }
  return values.size() > longest_constant ? std::vector<int64_t>() : values;
}

std::vector<int64_t> parse_integers(const Message& tensor) {
  switch (tensor.type(tensor_proto::type)) {
    case SourceType::int32:
      return short_integers<int32_t>(tensor, tensor_proto::int32s);
    case SourceType::int64:
      return short_integers<int64_t>(tensor, tensor_proto::int64s);
    default:
      return {};
  }
}

void parse_attribute(std::string_view key, const Message& value, Node& node) {
  SourceAttributes& attributes = node.attributes;
  if (key == "T" || key == "dtype") {
    attributes.type = value.type(attr_value::type);
  } else if (key == "Tindices") {
    attributes.index_type = value.type(attr_value::type);
  } else if (key == "is_training") {
    attributes.is_training = value.integer(attr_value::flag) != 0;
  } else if (key == "data_format") {
    attributes.is_channels_first = value.string(attr_value::text).starts_with("NC");
  } else if (key == "value") {
    attributes.integers = parse_integers(value.message(attr_value::tensor));
  } else if (key == "shape" && node.op.starts_with("Placeholder")) {
    attributes.shape = parse_shape(value.message(attr_value::shape));
  } else if (key == "_output_shapes") {
    for (const std::string_view shape : value.message(attr_value::list).strings(attr_list::shapes)) {
      node.output_shapes.push_back(parse_shape(Message(shape)));
    }
  } else if (key == "body") {
    node.body = value.message(attr_value::function).string(named_attrs::name);
  } else if (key == "f" || key == "cond" || key == "then_branch" || key == "else_branch") {
    node.functions.push_back(value.message(attr_value::function).string(named_attrs::name));
  } else if (key == "branches") {
    for (const std::string_view branch : value.message(attr_value::list).strings(attr_list::functions)) {
      node.functions.push_back(Message(branch).string(named_attrs::name));
    }
  }
}

Node parse_node(const Message& message) {
  Node node{.name = message.string(node_def::name), .op = message.string(node_def::op)};
  if (node.name.empty() || node.op.empty()) {
    fail("it has a node with no name or no operator");
  }
  for (const std::string_view input : message.strings(node_def::inputs)) {
    if (input.starts_with('^')) {
      node.control_inputs.push_back(input.substr(1));
    } else {
      node.inputs.push_back(input);
    }
  }
  for (const auto& [key, value] : message.map(node_def::attributes)) {
    parse_attribute(key, Message(value), node);
  }
  if (!node.attributes.shape && !node.output_shapes.empty()) {
    node.attributes.shape = node.output_shapes.front();
  }
  return node;
}

void parse_nodes(const std::vector<std::string_view>& messages, Function& function) {
  for (const std::string_view message : messages) {
    function.nodes.push_back(parse_node(Message(message)));
    function.node_named[function.nodes.back().name] = function.nodes.size() - 1;
  }
}

Function parse_function(const Message& message) {
  Function function;
  const Message signature = message.message(function_def::signature);
  for (const std::string_view bytes : signature.strings(op_def::inputs)) {
    const Message argument(bytes);
    function.argument_named[argument.string(arg_def::name)] = function.arguments.size();
    function.arguments.push_back({argument.string(arg_def::name), argument.type(arg_def::type)});
  }
  auto results = message.map(function_def::results);
  for (const std::string_view output : signature.strings(op_def::outputs)) {
    function.results.push_back(results[Message(output).string(arg_def::name)]);
  }
  for (const auto& [key, bytes] : message.map(function_def::attributes)) {
    if (key == "api_implements" || key == "_implements") {
      const Message value(bytes);
      const std::string_view text = value.string(attr_value::text);
      function.implements =
          text.empty() ? value.message(attr_value::function).string(named_attrs::name) : text;
    }
  }
  parse_nodes(message.strings(function_def::nodes), function);
  return function;
}

Graph parse_graph(const Message& message) {
  Graph graph;
  parse_nodes(message.strings(graph_def::nodes), graph.top);
  for (const std::string_view bytes : message.message(graph_def::library).strings(library::functions)) {
    const Message function(bytes);
    graph.library[function.message(function_def::signature).string(op_def::name)] = parse_function(function);
  }
  return graph;
}

std::vector<SourcePort> parse_ports(const Message& signature, uint32_t field) {
  std::vector<SourcePort> ports;
  for (const auto& [name, bytes] : signature.map(field)) {
    const Message info(bytes);
    // A sparse or ragged port has no single tensor.
    if (const std::string_view tensor = info.string(tensor_info::name); !tensor.empty()) {
      ports.push_back({std::string(name), std::string(tensor), info.type(tensor_info::type),
                       parse_shape(info.message(tensor_info::shape))});
    }
  }
  return ports;
}

Graph parse_served_graph(const Message& model) {
  const std::vector<std::string_view> graphs = model.strings(saved_model::meta_graphs);
  if (graphs.empty()) {
    fail("it holds no graph");
  }
  const auto served = std::ranges::find_if(graphs, [](std::string_view graph) {
    return Message(graph).message(meta_graph::info).strings(meta_info::tags) ==
           std::vector<std::string_view>{"serve"};
  });
  const Message meta(served == graphs.end() ? graphs.front() : *served);
  Graph graph = parse_graph(meta.message(meta_graph::graph));
  for (const auto& [key, signature] : meta.map(meta_graph::signatures)) {
    if (!key.starts_with("__saved_model_")) {  // Those name the initializer and the training step.
      graph.signatures.push_back({std::string(key), parse_ports(Message(signature), signature_def::inputs),
                                  parse_ports(Message(signature), signature_def::outputs)});
    }
  }
  return graph;
}

Graph parse_with(Graph (*parse)(const Message&), std::string_view bytes) {
  try {
    return parse(Message(bytes));
  } catch (const protozero::exception&) {
    fail("it is cut short or damaged; export or copy it again");
  }
}

}  // namespace

Graph parse_graph_def(std::string_view bytes) {
  return parse_with(parse_graph, bytes);
}

Graph parse_saved_model(std::string_view bytes) {
  return parse_with(parse_served_graph, bytes);
}

}  // namespace tqlint::stored
