#include "runtime/frame.h"

#include <algorithm>

#include "model/links.h"
#include "ops/table.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

bool decides_shapes(const Operator& op, size_t position) {
  const std::vector<int>& positions = definition_of(op).shape_inputs;
  return std::ranges::find(positions, static_cast<int>(position)) != positions.end();
}

/// Throws if an operator or the caller would read a tensor that nothing gives a value.
void require_sources(const Subgraph& graph, const KnownValues& known) {
  const Links links = links_of(graph);
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    const bool is_read = !links.consumers[tensor].empty() || std::ranges::count(graph.outputs, tensor) > 0;
    const bool is_set = known[tensor] || links.producer[tensor] != absent;
    if (is_read && !is_set && std::ranges::count(graph.inputs, tensor) == 0) {
      fail("tensor '{}' is read, but is no constant and nothing writes it", graph.tensors[tensor].name);
    }
  }
}

}  // namespace

void reset_variable(const Tensor& tensor, const Value& value) {
  const std::vector<int64_t>& zero_points = tensor.quantization.zero_points;
  const bool has_offset = tensor.type == TensorType::INT8 && !zero_points.empty();
  std::ranges::fill(value.bytes(), static_cast<std::byte>(has_offset ? zero_points.front() : 0));
}

Frame::Frame(const Program& program, int subgraph)
    : program_(program),
      subgraph_(subgraph),
      graph_(program.model().subgraphs[subgraph]),
      schedule_(program.schedule(subgraph)),
      arena_(schedule_.arena.size),
      values_(graph_.tensors.size()),
      bindings_(graph_.operators.size()) {
  require_sources(graph_, schedule_.known);
  for (size_t i = 0; i < values_.size(); ++i) {
    const Tensor& tensor = graph_.tensors[i];
    if (const std::optional<Value>& known = schedule_.known[i]) {
      values_[i] = tensor.is_variable && element_size(tensor.type) != 0
                       ? make_value(tensor.type, known->shape)
                       : *known;
    }
    if (tensor.is_variable) {
      variables_.push_back(static_cast<int>(i));
    }
  }
  for (size_t index = 0; index < bindings_.size(); ++index) {
    const Operator& op = graph_.operators[index];
    for (const int input : op.inputs) {
      bindings_[index].inputs.push_back(input == absent ? nullptr : &values_[input]);
    }
    for (const int output : op.outputs) {
      bindings_[index].outputs.push_back(&values_[output]);
      if (schedule_.steps[index].timing == Schedule::Timing::prepared) {
        values_[output].data = arena_.data() + schedule_.arena.offsets[output];
      }
    }
  }
  reset_variable_tensors();
}

void Frame::reset_variable_tensors() {
  for (const int tensor : variables_) {
    if (values_[tensor].owner) {
      reset_variable(graph_.tensors[tensor], values_[tensor]);
    }
  }
}

void Frame::start(std::span<const Value> inputs, Observer& observer) {
  restore_displaced();
  next_ = 0;
  bind_inputs(inputs);
  for (const int input : graph_.inputs) {
    observer.on_tensor({subgraph_, input}, values_[input]);
  }
}

void Frame::resume(size_t first, const std::map<int, Value>& tensors) {
  restore_displaced();
  next_ = first;
  for (const auto& [tensor, value] : tensors) {
    displaced_.emplace_back(
        tensor, std::exchange(values_[tensor], graph_.tensors[tensor].is_variable ? clone(value) : value));
  }
}

void Frame::restore_displaced() {
  for (auto& [tensor, own] : displaced_) {
    values_[tensor] = std::move(own);
  }
  displaced_.clear();
}

void Frame::advance(size_t end, Host& host, Scratch& scratch, Observer& observer) {
  for (; next_ < std::min(end, bindings_.size()); ++next_) {
    const Place place{subgraph_, static_cast<int>(next_)};
    try {
      scratch.release_all();
      run_step(place, host, observer);
    } catch (const Error&) {
      rethrow_at(program_.model(), place);
    }
  }
}

std::vector<Value> Frame::outputs() const {
  std::vector<Value> outputs;
  outputs.reserve(graph_.outputs.size());
  for (const int output : graph_.outputs) {
    outputs.push_back(values_[output]);
  }
  return outputs;
}

void Frame::bind_inputs(std::span<const Value> inputs) {
  require(inputs.size() == graph_.inputs.size(), "subgraph {} takes {} inputs, but is given {}", subgraph_,
          graph_.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int index = graph_.inputs[i];
    const Tensor& tensor = graph_.tensors[index];
    if (inputs[i].type != tensor.type) {
      fail<InvalidOperator>("input '{}' is {}, but is given {}", tensor.name, name_of(tensor.type),
                            name_of(inputs[i].type));
    }
    const std::optional<Value>& expected = schedule_.known[index];
    if (expected && expected->shape != inputs[i].shape) {
      fail<SizeMismatch>("input '{}' was prepared for {}, but is given {}", tensor.name,
                         to_string(expected->shape), to_string(inputs[i].shape));
    }
    values_[index] = tensor.is_variable ? clone(inputs[i]) : inputs[i];  // Kernels write to a variable.
  }
}

void Frame::run_step(Place place, Host& host, Observer& observer) {
  const Operator& op = graph_.operators[place.index];
  const Schedule::Step& step = schedule_.steps[place.index];
  Binding& binding = bindings_[place.index];
  const bool is_late = step.timing == Schedule::Timing::late;
  if (is_late && !is_prepared(op, binding)) {
    prepare_late(place, binding);
  }

  const Kernel& kernel = is_late ? binding.late_kernel : step.kernel;
  const Call call{binding.inputs, binding.outputs, host};
  if (kernel) {
    kernel(call);
  }
  for (const int output : op.outputs) {
    const Tensor& tensor = graph_.tensors[output];
    if (values_[output].type != tensor.type) {
      fail<InvalidOperator>("it gives {}, but '{}' is {}", name_of(values_[output].type), tensor.name,
                            name_of(tensor.type));
    }
    observer.on_tensor({subgraph_, output}, values_[output]);
  }
  if (kernel) {
    observer.on_kernel(place, kernel, call);
  }
}

bool Frame::is_prepared(const Operator& op, const Binding& binding) const {
  if (!binding.late_kernel) {
    return false;
  }
  for (size_t i = 0; i < binding.inputs.size(); ++i) {
    const Value* now = binding.inputs[i];
    const Value& then = binding.prepared_for[i];
    if (now == nullptr) {
      continue;
    }
    if (now->shape != then.shape) {
      return false;
    }
    if (now->data != then.data && decides_shapes(op, i) && !std::ranges::equal(now->bytes(), then.bytes())) {
      return false;
    }
  }
  return true;
}

void Frame::prepare_late(Place place, Binding& binding) {
  const Operator& op = graph_.operators[place.index];
  binding.late_kernel = nullptr;
  binding.prepared_for.assign(op.inputs.size(), {});
  std::vector<const Value*> inputs(op.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value* now = binding.inputs[i];
    if (now == nullptr) {
      continue;
    }
    // A kernel may rely on only those elements that cannot change without its being prepared again.
    const std::optional<Value>& known = schedule_.known[op.inputs[i]];
    if (known && known->data != nullptr) {
      binding.prepared_for[i] = *known;
    } else if (decides_shapes(op, i)) {
      binding.prepared_for[i] = clone(*now);
    } else {
      binding.prepared_for[i] = {now->type, now->shape};
    }
    inputs[i] = &binding.prepared_for[i];
  }

  const Node node = shaped_node(program_.model(), place, program_.rounding(), inputs);
  Kernel kernel = prepare_kernel(node);
  if (definition_of(op).shapes != nullptr) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      *binding.outputs[i] = make_value(node.outputs[i].type, node.outputs[i].shape);
    }
  }
  binding.late_kernel = std::move(kernel);
}

}  // namespace tqlint
