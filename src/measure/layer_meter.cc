#include "measure/layer_meter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "measure/reals.h"
#include "model/options.h"
#include "ops/support/encoding.h"
#include "ops/table.h"
#include "runtime/frame.h"

namespace tqlint {
namespace {

Value scratch_like(const Value& value, Host& host) {
  return {value.type, value.shape, host.scratch(value.bytes().size())};
}

/// Of exp(x - max) along the rows of an 8-bit softmax's input; 0 if they are too short for it to matter.
double largest_exp_sum(const Operator& softmax, const Tensor& input, const Value& value) {
  const size_t width = value.shape.empty() ? 0 : value.shape.back();
  if (width < softmax_sum_limit || element_size(value.type) != 1) {
    return 0;
  }
  const float beta = options_of<schema::SoftmaxOptionsT>(softmax).beta;
  const std::vector<float> logits = reals_of(input, value);
  double largest = 0;
  for (size_t start = 0; start < logits.size(); start += width) {
    const std::span<const float> row = std::span(logits).subspan(start, width);
    const float top = std::ranges::max(row);
    double sum = 0;
    for (const float logit : row) {
      sum += std::exp(beta * (logit - top));
    }
    largest = std::max(largest, sum);
  }
  return largest;
}

/// Whether the kernel has just run on these very inputs, as a first layer has.
bool is_same_run(const Subgraph& graph, const Operator& op, const Call& call, std::span<const Value> inputs) {
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Value* given = call.inputs[position];
    if (given == nullptr || given->data == inputs[position].data) {
      continue;
    }
    const size_t size = given->bytes().size();
    if (graph.tensors[op.inputs[position]].is_variable ||
        (size > 0 && std::memcmp(given->data, inputs[position].data, size) != 0)) {
      return false;
    }
  }
  return true;
}

/// An infinity that both models have, such as a mask's, is no error.
Deviation finite_deviation(const Value& real, const Value& actual) {
  std::vector<float> reals(real.as<const float>().begin(), real.as<const float>().end());
  const Value copy = clone(actual);
  const std::span<float> found = copy.as<float>();
  for (size_t i = 0; i < reals.size(); ++i) {
    if (std::isinf(reals[i]) && reals[i] == found[i]) {
      reals[i] = 0;
      found[i] = 0;
    }
  }
  return deviation_of(reals, {}, copy);
}

}  // namespace

LayerMeter::LayerMeter(const Model& quantized, const PerTensor<int>& partners, const Trace& trace,
                       const std::map<Place, Range>& saturation, const PerTensor<WantedErrors>& wanted)
    : model_(quantized),
      partners_(partners),
      trace_(trace),
      saturation_(saturation),
      wanted_(wanted),
      occurrences_(quantized),
      is_computed_(quantized),
      latest_(quantized),
      errors_(quantized) {}

const Value* LayerMeter::counterpart(Place tensor, const Value& value) const {
  if (partners_[tensor] == absent || occurrences_[tensor] == 0) {
    return nullptr;
  }
  const Value* found = trace_.find({tensor.subgraph, partners_[tensor]}, occurrences_[tensor] - 1);
  const TensorType wanted = is_real_valued(model_.tensor(tensor)) ? TensorType::FLOAT32 : value.type;
  return found != nullptr && found->type == wanted && found->count() == value.count() ? found : nullptr;
}

Deviation LayerMeter::deviation(Place tensor, const Value& real, const Value& actual) const {
  const Tensor& stored = model_.tensor(tensor);
  const auto bounds = saturation_.find({tensor.subgraph, partners_[tensor]});
  if (bounds == saturation_.end() || !stored.is_quantized()) {
    const Deviation found = deviation_of(real.as<const float>(), stored, actual);
    return std::isnan(found.noise) && actual.type == TensorType::FLOAT32 ? finite_deviation(real, actual)
                                                                         : found;
  }
  const Bounds<float> held = real_bounds_of(stored);
  Range kept = bounds->second;
  kept.include({held.low, held.high});
  std::vector<float> clipped(real.count());
  std::ranges::transform(real.as<const float>(), clipped.begin(),
                         [&](float value) { return std::clamp(value, kept.low, kept.high); });
  return deviation_of(clipped, stored, actual);
}

void LayerMeter::on_tensor(Place tensor, const Value& value) {
  ++occurrences_[tensor];
  latest_[tensor] = {};
  const Value* real = wanted_[tensor] == WantedErrors::none ? nullptr : counterpart(tensor, value);
  if (real != nullptr && real->type == TensorType::FLOAT32) {
    latest_[tensor] = deviation(tensor, *real, value);
    errors_[tensor].accumulated += latest_[tensor];
  }
}

std::optional<Value> LayerMeter::ideal_input(Place tensor, const Value& value, Host& host) const {
  const Tensor& stored = model_.tensor(tensor);
  if (stored.is_variable) {
    Value fresh = scratch_like(value, host);
    reset_variable(stored, fresh);
    return fresh;
  }
  const Value* real = counterpart(tensor, value);
  if (real == nullptr) {
    const auto inner = inner_ideals_.find(tensor);
    return inner == inner_ideals_.end() ? std::nullopt : std::optional(inner->second);
  }
  if (real->type == value.type) {
    return Value{value.type, value.shape, real->data};
  }
  Value rounded = scratch_like(value, host);
  encode(real->as<const float>(), affine_of(stored), rounded);
  return rounded;
}

void LayerMeter::on_kernel(Place op, const Kernel& kernel, const Call& call) {
  const Operator& stored = model_.op(op);
  if (stored.code == OpCode::SOFTMAX) {
    double& largest = errors_[{op.subgraph, stored.outputs.front()}].largest_exp_sum;
    const Tensor& input = model_.tensor({op.subgraph, stored.inputs.front()});
    largest = std::max(largest, largest_exp_sum(stored, input, *call.inputs.front()));
  }
  const OpDefinition& definition = definition_of(stored);
  for (const int output : stored.outputs) {
    is_computed_[{op.subgraph, output}] = 1;
  }
  const auto is_measured = [&](int output) {
    return wanted_[{op.subgraph, output}] == WantedErrors::both &&
           errors_[{op.subgraph, output}].accumulated.count > 0;
  };
  const bool is_inner = is_inner_step(op);
  if (definition.shapes == nullptr || (!is_inner && std::ranges::none_of(stored.outputs, is_measured))) {
    return;  // Control flow has no error of its own: the layers that it runs have.
  }

  const std::optional<std::vector<Value>> ideal = ideal_inputs(op, call);
  if (!ideal) {
    return;
  }
  if (!is_inner && is_same_run(model_.subgraphs[op.subgraph], stored, call, *ideal)) {
    for (const int output : stored.outputs) {
      errors_[{op.subgraph, output}].local += latest_[{op.subgraph, output}];
    }
  } else {
    measure_alone(op, kernel, call, *ideal);
  }
  if (!is_inner) {
    inner_ideals_.clear();
  }
}

bool LayerMeter::is_inner_step(Place op) const {
  const Operator& stored = model_.op(op);
  if (!stored.origin.exists() || stored.outputs.size() != 1) {
    return false;
  }
  const Place output{op.subgraph, stored.outputs.front()};
  return partners_[output] == absent && is_real_valued(model_.tensor(output));
}

std::optional<std::vector<Value>> LayerMeter::ideal_inputs(Place op, const Call& call) const {
  const Operator& stored = model_.op(op);
  std::vector<Value> inputs(call.inputs.size());
  for (int position = 0; position < std::ssize(inputs); ++position) {
    if (call.inputs[position] == nullptr) {
      continue;
    }
    inputs[position] = *call.inputs[position];
    // The kernel was prepared for the very values of the inputs that decide its shapes.
    if (std::ranges::count(definition_of(stored).shape_inputs, position) > 0) {
      continue;
    }
    const Place tensor{op.subgraph, stored.inputs[position]};
    if (std::optional<Value> ideal = ideal_input(tensor, inputs[position], call.host)) {
      inputs[position] = std::move(*ideal);
    } else if (is_computed_[tensor] != 0 && is_real_valued(model_.tensor(tensor))) {
      return std::nullopt;
    }
  }
  return inputs;
}

void LayerMeter::measure_alone(Place op, const Kernel& kernel, const Call& call,
                               std::span<const Value> ideal) {
  const Operator& stored = model_.op(op);
  std::vector<const Value*> inputs(call.inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    inputs[position] = call.inputs[position] == nullptr ? nullptr : &ideal[position];
  }
  std::vector<Value> results(call.outputs.size());
  std::vector<Value*> outputs(results.size());
  for (size_t position = 0; position < outputs.size(); ++position) {
    results[position] = scratch_like(*call.outputs[position], call.host);
    outputs[position] = &results[position];
  }

  try {
    kernel({inputs, outputs, call.host});
  } catch (const KernelFailure&) {
    return;  // The model never meets these inputs, so this is no failure of its own.
  }
  for (size_t position = 0; position < outputs.size(); ++position) {
    const Place tensor{op.subgraph, stored.outputs[position]};
    const Value* real = counterpart(tensor, *outputs[position]);
    if (real != nullptr && real->type == TensorType::FLOAT32) {
      errors_[tensor].local += deviation(tensor, *real, *outputs[position]);
    } else if (is_inner_step(op)) {
      inner_ideals_[tensor] = clone(*outputs[position]);
    }
  }
}

}  // namespace tqlint
