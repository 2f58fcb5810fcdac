#include "graphdef/flatten.h"

#include <charconv>
#include <deque>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

constexpr int deepest_call = 100;
constexpr int longest_chain = 10'000;  // Of nodes that only pass a value on.
constexpr size_t most_bytes = size_t{256} << 20U;
constexpr size_t bytes_per_step = 64;

/// One call of a function.
struct Frame {
  const stored::Function* function = nullptr;
  Frame* parent = nullptr;
  const stored::Node* caller = nullptr;
  size_t first_operand = 0;  ///< The caller's input that becomes the first argument.
  bool is_loop_body = false;
  int depth = 0;
  std::string scope;
  std::optional<int> loop;
  std::string_view implements;
  std::map<std::string_view, int> made;
  std::map<const stored::Node*, Frame*> calls;
};

/// A tensor, by the name that it has in a frame.
struct Reference {
  Frame* frame = nullptr;
  std::string_view text;

  std::string_view node() const { return text.substr(0, text.find(':')); }

  /// Counts within one named output, which is all that calls and IdentityN have.
  size_t port() const {
    size_t number = 0;
    if (const size_t colon = text.rfind(':'); colon != std::string_view::npos) {
      std::from_chars(text.data() + colon + 1, text.data() + text.size(), number);
    }
    return number;
  }
};

std::string quoted(std::string_view name) {
  constexpr size_t longest = 100;
  return "'" + shortened(printable(name), longest) + "'";
}

std::string_view element(const std::vector<std::string_view>& tensors, size_t index, std::string_view owner) {
  if (index >= tensors.size()) {
    fail("node {} has too few inputs or outputs", quoted(owner));
  }
  return tensors[index];
}

/// Some functions name their nodes in full, and others from where they are called.
std::string full_name(const Frame& frame, std::string_view name) {
  return (name.starts_with(frame.scope) ? "" : frame.scope) + std::string(name);
}

class Flattener {
 public:
  explicit Flattener(const stored::Graph& stored) : stored_(stored) {
    frames_.push_back({.function = &stored.top});
  }

  SourceGraph run() {
    graph_.signatures = stored_.signatures;
    for (SourceSignature& signature : graph_.signatures) {
      for (SourcePort& input : signature.inputs) {
        add_input(input);
      }
    }
    for (SourceSignature& signature : graph_.signatures) {
      for (SourcePort& output : signature.outputs) {
        output.node = resolve({&frames_.front(), output.tensor});
        connect_pending();
      }
    }
    return std::move(graph_);
  }

 private:
  struct Pending {
    int node = 0;
    std::vector<Reference> inputs;
  };

  /// Calls can multiply a small file without end, so all work is counted, as the memory it may take.
  void spend(size_t bytes) {
    spent_ += bytes + bytes_per_step;
    if (spent_ > most_bytes) {
      fail("it is too large once its functions are inlined");
    }
  }

  static const stored::Node& node_at(const Reference& reference) {
    const stored::Function& function = *reference.frame->function;
    const auto found = function.node_named.find(reference.node());
    if (found == function.node_named.end()) {
      fail("it refers to a node {} that it does not hold", quoted(reference.node()));
    }
    return function.nodes[found->second];
  }

  int add(Frame& frame, std::string_view name, std::string_view op, SourceAttributes attributes) {
    const int index = static_cast<int>(graph_.nodes.size());
    spend(sizeof(SourceNode) + frame.scope.size() + name.size() + op.size() + frame.implements.size() +
          (attributes.shape ? attributes.shape->size() * sizeof(int64_t) : 0));
    graph_.nodes.push_back({.name = full_name(frame, name),
                            .op = std::string(op),
                            .attributes = std::move(attributes),
                            .loop = frame.loop,
                            .implements = std::string(frame.implements)});
    frame.made[name] = index;
    return index;
  }

  /// Whatever computes a signature's input is cut off.
  void add_input(SourcePort& port) {
    Frame& top = frames_.front();
    const stored::Node& node = node_at({&top, port.tensor});
    if (!top.made.contains(node.name)) {
      graph_.order.push_back(add(top, node.name, node.op, {.type = port.type, .shape = port.shape}));
      graph_.nodes.back().is_input = true;
    }
    port.node = top.made[node.name];
  }

  Frame& enter(Frame& parent, const stored::Node& caller, std::string_view name) {
    const auto found = stored_.library.find(name);
    if (found == stored_.library.end()) {
      fail("node {} calls a function {} that it does not hold", quoted(caller.name), quoted(name));
    }
    if (parent.depth == deepest_call) {
      fail("its functions call each other more than {} deep", deepest_call);
    }
    const stored::Function& function = found->second;
    const std::string path = full_name(parent, caller.name);
    spend(sizeof(Frame) + path.size() + name.size());
    return frames_.emplace_back(
        Frame{.function = &function,
              .parent = &parent,
              .caller = &caller,
              .depth = parent.depth + 1,
              .scope = path.substr(0, path.rfind('/') + 1),
              .loop = parent.loop,
              .implements = function.implements.empty() ? parent.implements : function.implements});
  }

  /// The function that a node stands for, or null. Old graphs call one by using its name as the operator.
  Frame* callee_of(Frame& frame, const stored::Node& node) {
    const bool is_call = node.op.ends_with("PartitionedCall") && !node.functions.empty();
    if (!is_call && !stored_.library.contains(node.op)) {
      return nullptr;
    }
    Frame*& callee = frame.calls[&node];
    if (callee == nullptr) {
      callee = &enter(frame, node, is_call ? node.functions.front() : node.op);
    }
    return callee;
  }

  int add_operator(Frame& frame, const stored::Node& node) {
    Pending pending{add(frame, node.name, node.op, node.attributes)};
    const auto read = [&](Frame& from, const std::vector<std::string_view>& tensors) {
      spend(tensors.size() * sizeof(Reference));
      for (const std::string_view tensor : tensors) {
        pending.inputs.push_back({&from, tensor});
      }
    };
    read(frame, node.inputs);
    if (!node.body.empty()) {
      Frame& body = enter(frame, node, node.body);
      body.is_loop_body = true;
      body.loop = pending.node;
      read(body, body.function->results);
    }
    const bool has_selector = node.op.ends_with("If") || node.op.ends_with("Case");
    if (has_selector || !node.body.empty()) {
      for (const std::string_view name : node.functions) {
        Frame& branch = enter(frame, node, name);
        branch.first_operand = has_selector ? 1 : 0;
        read(branch, branch.function->results);
      }
    }
    pending_.push_back(std::move(pending));
    return pending_.back().node;
  }

  int add_loop_variable(Frame& body, size_t index, const Reference& first_value) {
    const stored::Argument& argument = body.function->arguments[index];
    const std::vector<SourceShape>& shapes = body.caller->output_shapes;
    const Reference next_value{&body, element(body.function->results, index, body.caller->name)};
    const int node =
        add(body, argument.name, loop_variable_op,
            {.type = argument.type, .shape = index < shapes.size() ? shapes[index] : std::nullopt});
    pending_.push_back({node, {first_value, next_value}});
    return node;
  }

  /// The node that computes a tensor. A new one is left pending, with no inputs yet.
  int resolve(Reference reference) {
    for (int step = 0; step < longest_chain; ++step) {
      spend(reference.text.size());
      Frame& frame = *reference.frame;
      if (const auto made = frame.made.find(reference.node()); made != frame.made.end()) {
        return made->second;
      }
      const auto& arguments = frame.function->argument_named;
      if (const auto argument = arguments.find(reference.text); argument != arguments.end()) {
        const size_t index = argument->second;
        reference = {frame.parent,
                     element(frame.caller->inputs, frame.first_operand + index, frame.caller->name)};
        if (frame.is_loop_body) {
          return add_loop_variable(frame, index, reference);
        }
        continue;
      }
      const stored::Node& node = node_at(reference);
      spend(node.op.size());
      if (node.op == "Identity" || node.op == "IdentityN") {
        reference.text = element(node.inputs, reference.port(), node.name);
      } else if (Frame* callee = callee_of(frame, node)) {
        reference = {callee, element(callee->function->results, reference.port(), node.name)};
      } else {
        return add_operator(frame, node);
      }
    }
    fail("node {} is computed from itself", quoted(reference.node()));
  }

  /// Depth first, on a stack of its own, since a graph can be far deeper than the machine's.
  void connect_pending() {
    while (!pending_.empty()) {
      const int node = pending_.back().node;
      const size_t connected = graph_.nodes[node].inputs.size();
      if (connected == pending_.back().inputs.size()) {
        graph_.order.push_back(node);
        pending_.pop_back();
      } else {
        const int input = resolve(pending_.back().inputs[connected]);
        graph_.nodes[node].inputs.push_back(input);
      }
    }
  }

  const stored::Graph& stored_;
  SourceGraph graph_;
  std::deque<Frame> frames_;
  std::vector<Pending> pending_;
  size_t spent_ = 0;
};

/// TensorFlow 1 has no function for a loop's body, which is all that follows from its condition up to an
/// Exit.
void mark_old_loops(SourceGraph& graph) {
  const std::vector<std::vector<int>> readers = readers_of(graph);
  for (const int condition : graph.order) {
    if (graph.nodes[condition].op != "LoopCond") {
      continue;
    }
    std::vector<int> pending{condition};
    while (!pending.empty()) {
      const int index = pending.back();
      pending.pop_back();
      for (const int reader : readers[index]) {
        SourceNode& node = graph.nodes[reader];
        if (!node.loop && node.op != "Exit" && node.op != "LoopCond") {
          node.loop = condition;
          pending.push_back(reader);
        }
      }
    }
  }
}

}  // namespace

SourceGraph flatten(const stored::Graph& stored) {
  SourceGraph graph = Flattener(stored).run();
  mark_old_loops(graph);
  return graph;
}

}  // namespace tqlint
