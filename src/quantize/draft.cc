#include "quantize/draft.h"

#include <algorithm>
#include <cmath>

#include "model/edit.h"
#include "model/fake_quantization.h"
#include "model/width.h"

namespace tqlint {
namespace {

/// Scales of 1, so that the draft shows how many each tensor will have.
Quantization placeholder(size_t count, int axis) {
  return {.scales = std::vector<float>(count, 1), .zero_points = std::vector<int64_t>(count), .axis = axis};
}

/// Scales that went through a range and back may differ in their last bits.
bool are_alike(Affine first, Affine second) {
  return first.zero_point == second.zero_point && std::abs(first.scale - second.scale) <= 1e-6F * first.scale;
}

const Operator* producer_of(const Subgraph& graph, int tensor) {
  const auto writes_it = [&](const Operator& op) { return std::ranges::count(op.outputs, tensor) > 0; };
  const auto producer = std::ranges::find_if(graph.operators, writes_it);
  return producer == graph.operators.end() ? nullptr : &*producer;
}

}  // namespace

Draft::Draft(const Subgraph& source, Subgraph& graph, std::vector<Slot>& slots, ScaleGroups& groups,
             std::map<int, Pin> pins, bool widens_directly)
    : source_(source),
      graph_(graph),
      slots_(slots),
      groups_(groups),
      pins_(std::move(pins)),
      widens_directly_(widens_directly) {
  graph_.operators.clear();
  for (int index = 0; const Tensor& tensor : source.tensors) {
    slots_[index].source = index;
    ++index;
    // A float constant's first quantized copy takes over its name.
    if (!tensor.is_constant() || tensor.type != TensorType::FLOAT32) {
      names_.insert(tensor.name);
    }
  }
}

void Draft::append(Operator op) {
  for (int& input : op.inputs) {
    // Only an operator that reads no values takes a tensor of the float subgraph as it is.
    if (input != absent && slots_[input].role == Slot::Role::unchanged) {
      input = holder_of(input);
    }
  }
  graph_.operators.push_back(std::move(op));
}

int Draft::holder_of(int source) const {
  const auto found = aliases_.find(source);
  return found == aliases_.end() ? source : found->second;
}

void Draft::alias(int source, int tensor, bool takes_values) {
  aliases_[source] = tensor;
  if (takes_values) {
    slots_[tensor].source = source;
  }
}

int Draft::pinned(int tensor, const Pin& pin, bool may_change) {
  ScaleGroup& group = groups_[group_of(tensor)];
  const ScaleGroup wanted{group.type, ScaleGroup::Constraint::fixed, pinned_affine(pin, group.type)};
  if (group.constraint == ScaleGroup::Constraint::none && may_change) {
    group = wanted;
  }
  const bool has_it = group.constraint == wanted.constraint && are_alike(group.fixed, wanted.fixed);
  return has_it ? tensor : requantized(tensor, groups_.add(wanted));
}

void Draft::apply_pin(int source) {
  const int tensor = holder_of(source);
  if (const auto pin = pins_.find(source); pin != pins_.end() && group_of(tensor) != absent) {
    alias(source, pinned(tensor, pin->second, true), false);
  }
}

void Draft::retype(int tensor, TensorType type, int group) {
  graph_.tensors[tensor].type = type;
  graph_.tensors[tensor].quantization = placeholder(1, 0);
  slots_[tensor].role = Slot::Role::grouped;
  slots_[tensor].group = group;
}

int Draft::as_type(int source, TensorType type) {
  const int held = holder_of(source);
  const TensorType own = graph_.tensors[held].type;
  if (own == type) {
    return held;
  }
  if (const auto made = conversions_.find({source, type}); made != conversions_.end()) {
    return made->second;
  }

  int converted = absent;
  if (source_.tensors[source].is_constant()) {
    converted = private_constant(source, type);
  } else if (type == TensorType::FLOAT32) {
    converted = add_conversion(held, type, absent);
  } else if (own != TensorType::FLOAT32 && group_type(own) == group_type(type)) {
    converted = add_conversion(held, type, group_of(held));
  } else if (own != TensorType::FLOAT32 && (own == TensorType::UINT8 || type == TensorType::UINT8)) {
    // LiteRT's QUANTIZE does not go between uint8 and int16 in every release, so int8 stands between them.
    const int between = as_type(source, TensorType::INT8);
    converted =
        add_conversion(between, type, type == TensorType::UINT8 ? group_of(between) : groups_.add({type}));
  } else {
    converted = add_conversion(held, type, groups_.add({group_type(type)}));
    if (const auto pin = pins_.find(source); pin != pins_.end()) {
      pinned(converted, pin->second, true);
    }
  }
  conversions_.emplace(std::pair(source, type), converted);
  return converted;
}

void Draft::take_origin_of_producer(int source) {
  const Operator* producer = producer_of(source_, source);
  set_origin(producer != nullptr ? producer->origin : Place{});
}

int Draft::as_output(int source, int output) {
  const std::string& name = source_.tensors[source].name;
  const bool is_input = std::ranges::count(graph_.inputs, output) > 0;
  if (producer_of(source_, source) != nullptr && !is_input && graph_.tensors[output].name != name) {
    if (!outputs_.contains(source)) {
      graph_.tensors[source].name = unused_name(name + "_" + name_of(graph_.tensors[source].type));
    }
    graph_.tensors[output].name = name;
  }
  outputs_.insert(output);
  return output;
}

int Draft::requantized(int tensor, int group) {
  return add_conversion(tensor, graph_.tensors[tensor].type, group);
}

int Draft::symmetric(int tensor) {
  ScaleGroup& group = groups_[group_of(tensor)];
  if (!group.is_closed()) {
    group.constraint = ScaleGroup::Constraint::symmetric;
    return tensor;
  }
  if (group.constraint == ScaleGroup::Constraint::fixed && group.fixed.zero_point == 0) {
    return tensor;
  }
  return requantized(tensor, groups_.add({group.type, ScaleGroup::Constraint::symmetric}));
}

int Draft::private_constant(int source, TensorType type) {
  const Slot slot{.role = Slot::Role::grouped, .source = source, .group = groups_.add({group_type(type)})};
  return add(source_.tensors[source], type, slot);
}

int Draft::intermediate(Intermediate values, TensorType type, int group) {
  const Tensor tensor{
      .name = fmt::format("{}_intermediate_{}", source_.tensors[values.output.index].name, values.position),
      .shape = {0},
      .has_rank = true};
  return add(tensor, type, {.role = Slot::Role::grouped, .group = group, .intermediate = values});
}

int Draft::weights(int source, int channel_axis, WeightFormat format, bool as_matrix) {
  const bool has_blocks = format.granularity == Granularity::per_block;
  const auto [entry, is_new] =
      weights_.try_emplace({source, channel_axis, format.bits, has_blocks, as_matrix});
  if (is_new) {
    Tensor tensor = source_.tensors[source];
    if (as_matrix) {
      tensor.shape = {tensor.shape.front(), tensor.shape.back()};
      tensor.shape_signature.clear();
    }
    Slot slot{.role = Slot::Role::weights,
              .source = source,
              .channel_axis = channel_axis,
              .bits = format.bits,
              .has_blocks = has_blocks};
    if (const Quantization& trained = tensor.quantization; has_trained_scales(tensor) && !has_blocks) {
      const bool has_one = trained.scales.size() == 1;
      if (has_one ||
          (channel_axis == trained.axis && std::ssize(trained.scales) == tensor.shape[channel_axis])) {
        slot.trained_scales = trained.scales;
      }
    }
    entry->second = add(tensor, type_for_bits(format.bits), std::move(slot));
    if (channel_axis != absent) {
      graph_.tensors[entry->second].quantization = placeholder(tensor.shape[channel_axis], channel_axis);
    }
  }
  return entry->second;
}

int Draft::dequantized(int weights) {
  const auto [entry, is_new] = dequantized_.try_emplace(weights);
  if (is_new) {
    const Tensor& stored = graph_.tensors[weights];
    entry->second = add_step({.code = OpCode::DEQUANTIZE, .inputs = {weights}},
                             {.name = "dequantized", .shape = stored.shape, .origin = stored.origin});
  }
  return entry->second;
}

int Draft::add_step(Operator op, Tensor output) {
  const TensorType type = output.type;
  output.has_rank = true;
  const int index = add(std::move(output), type, {});
  op.outputs = {index};
  op.origin = origin_;
  append(std::move(op));
  return index;
}

int Draft::int_constant(const std::string& name, std::vector<int> values) {
  const Shape shape{static_cast<int>(values.size())};
  return add({.name = name, .shape = shape, .has_rank = true, .data = Bytes::of(std::move(values))},
             TensorType::INT32, {});
}

int Draft::bias(int source, TensorType type, int data, int weights, float data_scale) {
  const Slot slot{
      .role = Slot::Role::bias, .source = source, .data = data, .weights = weights, .data_scale = data_scale};
  return add(source_.tensors[source], type, slot);
}

int Draft::zero_bias(int channels, TensorType type, int data, int weights) {
  const Tensor zeros{.name = graph_.tensors[weights].name + "_bias",
                     .shape = {channels},
                     .has_rank = true,
                     .data = Bytes::of(std::vector<float>(channels))};
  return add(zeros, type, {.role = Slot::Role::bias, .data = data, .weights = weights});
}

int Draft::add(Tensor tensor, TensorType type, Slot slot) {
  const size_t scales =
      slot.role == Slot::Role::bias ? graph_.tensors[slot.weights].quantization.scales.size() : 1;
  tensor.name = unused_name(tensor.name);
  tensor.type = type;
  const bool is_plain = type == TensorType::FLOAT32 || slot.role == Slot::Role::unchanged;
  tensor.quantization = is_plain ? Quantization{} : placeholder(scales, 0);
  slots_.push_back(std::move(slot));
  return add_tensor(graph_, std::move(tensor));
}

int Draft::add_conversion(int tensor, TensorType type, int group) {
  if (type == TensorType::INT16 && graph_.tensors[tensor].type == TensorType::INT8 && !widens_directly_) {
    tensor = add_conversion(tensor, TensorType::FLOAT32, absent);
  }
  const bool to_float = type == TensorType::FLOAT32;
  const int source = slots_[tensor].source;
  Tensor copy = source_.tensors[source];
  copy.name += type == graph_.tensors[tensor].type ? "_rescaled" : "_" + name_of(type);
  copy.is_variable = false;
  const Slot slot{
      .role = to_float ? Slot::Role::unchanged : Slot::Role::grouped, .source = source, .group = group};
  const int converted = add(std::move(copy), type, slot);
  append({.code = to_float ? OpCode::DEQUANTIZE : OpCode::QUANTIZE,
          .inputs = {tensor},
          .outputs = {converted},
          .origin = origin_});
  return converted;
}

std::string Draft::unused_name(const std::string& wanted) {
  std::string name = wanted;
  // The tensor's index all but always makes it unique at the first try, however many copies there are.
  for (size_t number = graph_.tensors.size(); !names_.insert(name).second; ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

}  // namespace tqlint
