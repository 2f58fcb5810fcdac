#include "quantize/draft_subgraph.h"

#include <algorithm>

#include "model/edit.h"
#include "model/fake_quantization.h"
#include "model/links.h"
#include "ops/table.h"
#include "quantize/draft.h"
#include "quantize/draft_dynamic.h"
#include "quantize/weight_formats.h"
#include "target/device_types.h"
#include "target/recent_release.h"

namespace tqlint {
namespace {

using Constraint = ScaleGroup::Constraint;

/// Whether a float tensor's scale is of concern to its one reader alone, so that the reader may widen it.
/// That of a value from another subgraph is of concern there too.
bool is_private(const Subgraph& graph, const Links& links, bool is_entry, int tensor) {
  while (std::ssize(links.consumers[tensor]) + std::ranges::count(graph.outputs, tensor) == 1) {
    if (links.producer[tensor] == absent) {
      return is_entry || graph.tensors[tensor].is_constant();
    }
    const Operator& producer = graph.operators[links.producer[tensor]];
    if (definition_of(producer).quantization.form != IntegerForm::same_scale) {
      return called_subgraphs(producer).empty();
    }
    const auto is_data = [&](int input) {
      return input != absent && graph.tensors[input].type == TensorType::FLOAT32;
    };
    const auto data = std::ranges::find_if(producer.inputs, is_data);
    if (producer.outputs.size() > 1 || data == producer.inputs.end()) {
      return false;
    }
    tensor = *data;
  }
  return graph.tensors[tensor].is_constant();
}

ScaleGroup group_for(TensorType type, const ScaleDemand& demand) {
  switch (demand.kind) {
    case ScaleDemand::Kind::symmetric:
      return {type, Constraint::symmetric};
    case ScaleDemand::Kind::non_negative:
      return {type, Constraint::non_negative};
    case ScaleDemand::Kind::power_of_two:
      return {.type = type,
              .constraint = Constraint::power_of_two,
              .least_exponent = demand.least_exponent,
              .most_exponent = demand.most_exponent};
    default:
      return {type};
  }
}

/// Drafts one subgraph, operator by operator.
class Assigner {
 public:
  Assigner(const Model& model, int subgraph, bool is_entry, const Config& config,
           const TiedValues& tied_values, Draft& draft)
      : subgraph_(subgraph),
        source_(model.subgraphs[subgraph]),
        links_(links_of(source_)),
        is_entry_(is_entry),
        config_(config),
        tied_values_(tied_values),
        draft_(draft) {}

  /// Gives a tensor that comes from another subgraph or a variable the encoding that it has there.
  /// Returns false for any other tensor.
  bool receive(int tensor) {
    const std::optional<TiedValues::Encoding> encoding = tied_values_.at_tensor({subgraph_, tensor});
    if (encoding && is_float(tensor) && encoding->type != TensorType::FLOAT32) {
      draft_.retype(tensor, encoding->type, encoding->group);
    }
    return encoding.has_value();
  }

  /// A float tensor in the encoding with which it goes to another subgraph or a variable.
  int send(int source, TiedValues::Encoding encoding) {
    if (encoding.type == TensorType::FLOAT32) {
      return draft_.as_type(source, encoding.type);
    }
    ScaleGroups& groups = draft_.groups();
    const int tensor = own_copy(source, encoding.type);
    const int group = draft_.group_of(tensor);
    if (groups.agree(group, encoding.group)) {
      return tensor;
    }
    if (groups[group].is_closed() || !is_private(source_, links_, is_entry_, source)) {
      return draft_.requantized(tensor, encoding.group);  // Dropped later if both sides get the same range.
    }
    groups.merge(group, encoding.group);
    return tensor;
  }

  void add(int index, const Precision& precision) {
    Operator op = source_.operators[index];
    draft_.set_origin(op.origin);
    if (definition_of(op).dependence == Dependence::input_shapes) {
      draft_.append(std::move(op));  // A shape is the same in any type, so nothing needs converting.
    } else if (definition_of(op).quantization.form == IntegerForm::passes_on) {
      add_passing({subgraph_, index}, std::move(op));
    } else if (precision.scheme == float_scheme) {
      add_float(std::move(op));
    } else if (precision.scheme.is_dynamic()) {
      draft_dynamic(source_, op, precision.scheme, config_, draft_);
    } else if (op.code == OpCode::FAKE_QUANT) {
      take_trained_range(op, precision.scheme.activations);
    } else {
      add_quantized(std::move(op), precision.scheme);
    }
    for (const int output : source_.operators[index].outputs) {
      draft_.apply_pin(output);
    }
  }

 private:
  bool is_float(int tensor) const {
    return tensor != absent && source_.tensors[tensor].type == TensorType::FLOAT32;
  }

  std::vector<size_t> float_inputs(const Operator& op) const {
    std::vector<size_t> positions;
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      if (is_float(op.inputs[position])) {
        positions.push_back(position);
      }
    }
    return positions;
  }

  /// A tensor in this type, ready to share a scale: a constant is copied, so that its other readers do not.
  int own_copy(int source, TensorType type) {
    return source_.tensors[source].is_constant() ? draft_.private_constant(source, type)
                                                 : draft_.as_type(source, type);
  }

  void add_passing(Place place, Operator op) {
    for (const size_t position : float_inputs(op)) {
      const auto encoding = tied_values_.at_operand(place, static_cast<int>(position));
      op.inputs[position] = send(op.inputs[position], encoding.value_or(TiedValues::Encoding{}));
    }
    for (const int output : op.outputs) {
      receive(output);
    }
    draft_.append(std::move(op));
  }

  void add_float(Operator op) {
    for (const size_t position : float_inputs(op)) {
      op.inputs[position] = draft_.as_type(op.inputs[position], TensorType::FLOAT32);
    }
    draft_.append(std::move(op));
  }

  /// The tensor that was rounded in training takes that scale, unless another reader or range forbids it.
  void take_trained_range(const Operator& op, TensorType type) {
    const int source = op.inputs.front();
    const int given = own_copy(source, type);
    const bool is_own = is_private(source_, links_, is_entry_, source);
    const int tensor = draft_.pinned(given, trained_pin(op), is_own);
    const bool is_input = std::ranges::count(source_.inputs, tensor) > 0;
    const bool has_one_reader =
        links_.consumers[source].size() == 1 && std::ranges::count(source_.outputs, source) == 0;
    draft_.alias(op.outputs.front(), tensor, tensor != given || (has_one_reader && !is_input));
  }

  void add_quantized(Operator op, Scheme scheme) {
    const TensorType type = scheme.activations;
    QuantizationTraits traits = definition_of(op).quantization.refined_for(op);
    if (keeps_scale_on(config_.device, op.code)) {
      traits.form = IntegerForm::same_scale;
    }
    const bool shares_scale = traits.form == IntegerForm::same_scale || traits.form == IntegerForm::joins;
    const int shared_group = shares_scale ? share_scale(op, traits.form, type) : absent;

    for (const int output : op.outputs) {
      if (is_float(output)) {
        draft_.retype(output, type, shares_scale ? shared_group : output_group(traits, type));
      }
    }
    if (!shares_scale) {
      add_internals(op, traits);
      rescale(op, traits, scheme);
    }
    if (traits.adapt_options != nullptr) {
      traits.adapt_options(op, type);
    }
    draft_.append(std::move(op));
  }

  int output_group(const QuantizationTraits& traits, TensorType type) {
    if (traits.form != IntegerForm::fixed_output) {
      return draft_.groups().add(group_for(type, traits.output));
    }
    const Affine fixed = type == TensorType::INT8 ? traits.fixed_int8 : traits.fixed_int16;
    return draft_.groups().add({type, Constraint::fixed, fixed});
  }

  /// Quantizes the states and supplies the intermediates, once the output has its group.
  void add_internals(Operator& op, const QuantizationTraits& traits) {
    ScaleGroups& groups = draft_.groups();
    const auto group_of = [&](const InternalTensor& tensor) {
      const bool as_output = tensor.scale.kind == ScaleDemand::Kind::as_output;
      return as_output ? draft_.group_of(op.outputs.front())
                       : groups.add(group_for(tensor.type, tensor.scale));
    };
    for (const InternalTensor& state : traits.states) {
      const int tensor = op.inputs[state.position];
      const int earlier = draft_.group_of(tensor);  // Each step of an unrolled cell has the same state.
      draft_.retype(tensor, state.type,
                    earlier == absent ? group_of(state) : groups.merge(earlier, group_of(state)));
    }
    if (!traits.intermediates.empty()) {
      op.intermediates.clear();
    }
    for (const InternalTensor& tensor : traits.intermediates) {
      const Intermediate values{{subgraph_, op.outputs.front()}, tensor.position};
      op.intermediates.push_back(draft_.intermediate(values, tensor.type, group_of(tensor)));
    }
  }

  /// Gives each float input a scale of its own.
  void rescale(Operator& op, const QuantizationTraits& traits, Scheme scheme) {
    const Operator original = op;
    for (const size_t position : float_inputs(op)) {
      const auto has_role = [&](const WeightsInput& use) {
        return std::cmp_equal(position, use.weights) || std::cmp_equal(position, use.bias);
      };
      const auto is_state = [&](const InternalTensor& state) {
        return std::cmp_equal(position, state.position);
      };
      if (std::ranges::none_of(traits.weights, has_role) && std::ranges::none_of(traits.states, is_state)) {
        op.inputs[position] = draft_.as_type(op.inputs[position], scheme.activations);
      }
    }
    for (const WeightsInput& use : traits.weights) {
      if (is_float(original.input(use.weights))) {
        add_weights(op, use, scheme);
      }
    }
  }

  /// The tensor of the draft that the weights multiply, if there is one.
  static int data_of(const Operator& op, const WeightsInput& use) {
    if (use.data_intermediate != absent) {
      return op.intermediates[use.data_intermediate];
    }
    return use.data_scale > 0 ? absent : op.inputs[use.data];
  }

  void add_weights(Operator& op, const WeightsInput& use, Scheme scheme) {
    const TensorType type = scheme.activations;
    const int source = op.inputs[use.weights];
    const Tensor& weights = source_.tensors[source];
    const bool was_trained_so = has_trained_scales(weights) && weights.quantization.scales.size() == 1;
    // Some kernels prescribe wider weights than any scheme has.
    const WeightFormat format{use.bits > 8 ? use.bits : scheme.weights.bits, scheme.weights.granularity};
    const bool has_axis = has_channels(weights, use.channel_axis);
    op.inputs[use.weights] =
        weights.is_constant()
            ? draft_.weights(source, was_trained_so ? absent : scale_axis(weights, use, format), format)
            : draft_.symmetric(draft_.as_type(source, TensorType::INT8));

    const bool has_bias = use.bias != absent && op.input(use.bias) != absent;
    // Only an int64 bias makes every runtime add 16-bit products in 64 bits.
    const bool needs_bias = use.bias_required || (use.bias != absent && type == TensorType::INT16);
    if (op.input(use.data) == absent || !(has_bias || (needs_bias && has_axis))) {
      return;
    }
    op.inputs.resize(std::max<size_t>(op.inputs.size(), use.bias + 1), absent);
    const TensorType bias_type = type == TensorType::INT16 ? TensorType::INT64 : TensorType::INT32;
    const int data = data_of(op, use);
    op.inputs[use.bias] =
        has_bias ? draft_.bias(op.inputs[use.bias], bias_type, data, op.inputs[use.weights], use.data_scale)
                 : draft_.zero_bias(weights.shape[use.channel_axis], bias_type, data, op.inputs[use.weights]);
  }

  /// A sequence that a loop collects must keep one scale, or all its rows would be rounded again at each
  /// step.
  int group_of_join(const Operator& op, std::span<const size_t> inputs, TensorType type) {
    const auto position = std::ranges::find_first_of(source_.outputs, op.outputs) - source_.outputs.begin();
    const auto encoding = tied_values_.at_result({subgraph_, static_cast<int>(position)});
    const bool is_carried =
        encoding && encoding->type == type && std::ranges::any_of(inputs, [&](size_t input) {
          return draft_.groups().root(draft_.group_of(op.inputs[input])) ==
                 draft_.groups().root(encoding->group);
        });
    return is_carried ? encoding->group : draft_.groups().add({type});
  }

  /// Brings the float inputs into one scale group, which it returns.
  int share_scale(Operator& op, IntegerForm form, TensorType type) {
    const std::vector<size_t> positions = float_inputs(op);
    const std::vector<int> sources = op.inputs;
    for (const size_t position : positions) {
      op.inputs[position] = own_copy(sources[position], type);
    }

    ScaleGroups& groups = draft_.groups();
    const auto group_at = [&](size_t position) { return draft_.group_of(op.inputs[position]); };
    const bool already_agree = std::ranges::all_of(
        positions, [&](size_t position) { return groups.agree(group_at(position), group_at(positions[0])); });
    int shared = form == IntegerForm::joins ? group_of_join(op, positions, type) : groups.add({type});
    for (const size_t position : positions) {
      // Joining widens a range, which must not cost the tensor's other readers their precision.
      const bool is_bound =
          groups[group_at(position)].is_closed() ||
          (form == IntegerForm::joins && !is_private(source_, links_, is_entry_, sources[position]));
      if (is_bound && !groups.agree(group_at(position), shared) && !already_agree) {
        op.inputs[position] = draft_.requantized(op.inputs[position], groups.add({type}));
      }
      shared = groups.merge(shared, group_at(position));
    }
    return shared;
  }

  int subgraph_;
  const Subgraph& source_;
  Links links_;
  bool is_entry_;
  const Config& config_;
  const TiedValues& tied_values_;
  Draft& draft_;
};

std::map<int, Pin> pins_in(int subgraph, const Config& config) {
  std::map<int, Pin> pins;
  for (const auto& [tensor, pin] : config.pins) {
    if (tensor.subgraph == subgraph) {
      pins.emplace(tensor.index, pin);
    }
  }
  return pins;
}

/// The input that an output is fed back to, or `absent`.
int input_fed_by(const Port& output, const Model& model, const Entry& entry, const Config& config) {
  for (const StatePair& pair : config.states) {
    const std::optional<size_t> input = find_port(pair.input, model, entry, Side::inputs);
    if (input && names_port(pair.output, model, entry, output)) {
      return entry.inputs[*input].tensor.index;
    }
  }
  return absent;
}

}  // namespace

void draft_subgraph(const Model& model, int subgraph, const Config& config, const TiedValues& tied_values,
                    ScaleGroups& groups, Layout& layout) {
  const Subgraph& source = model.subgraphs[subgraph];
  const std::vector<Entry> entries = entries_of(model);
  const auto entry = std::ranges::find(entries, subgraph, &Entry::subgraph);
  const bool is_entry = entry != entries.end();
  Draft draft(source, layout.draft.subgraphs[subgraph], layout.slots.of_subgraph(subgraph), groups,
              pins_in(subgraph, config),
              traits_of(config.device).runs_micro || config.runtime >= recent_release);

  Assigner assigner(model, subgraph, is_entry, config, tied_values, draft);

  for (size_t i = 0; i < source.inputs.size(); ++i) {
    const int input = source.inputs[i];
    if (assigner.receive(input) || !is_entry || source.tensors[input].type != TensorType::FLOAT32) {
      continue;
    }
    const TensorType type = port_type(config, model, *entry, Side::inputs, entry->inputs[i]);
    if (type != TensorType::FLOAT32) {
      draft.retype(input, type, groups.add({group_type(type)}));
      draft.apply_pin(input);
    }
  }

  for (int index = 0; index < std::ssize(source.operators); ++index) {
    assigner.add(index, layout.precisions[subgraph][index]);
  }

  std::vector<int> outputs = source.outputs;
  for (int i = 0; i < std::ssize(source.outputs); ++i) {
    const int output = source.outputs[i];
    if (source.tensors[output].type != TensorType::FLOAT32) {
      continue;
    }
    const std::optional<TiedValues::Encoding> encoding = tied_values.at_result({subgraph, i});
    draft.take_origin_of_producer(output);
    if (!is_entry || encoding) {
      outputs[i] = assigner.send(output, encoding.value_or(TiedValues::Encoding{}));
    } else if (const int fed = input_fed_by(entry->outputs[i], model, *entry, config); fed != absent) {
      // The application copies the bytes, so the output takes the encoding of the input.
      const TiedValues::Encoding same{layout.draft.tensor({subgraph, fed}).type, draft.group_of(fed)};
      outputs[i] = draft.as_output(output, assigner.send(output, same));
    } else {
      const TensorType type = port_type(config, model, *entry, Side::outputs, entry->outputs[i]);
      outputs[i] = draft.as_output(output, draft.as_type(output, type));
    }
  }
  replace_outputs(layout.draft, subgraph, outputs);
}

}  // namespace tqlint
