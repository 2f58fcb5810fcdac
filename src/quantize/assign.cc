#include "quantize/assign.h"

#include <algorithm>

#include "model/edit.h"
#include "model/links.h"
#include "ops/table.h"
#include "quantize/draft.h"
#include "quantize/versions.h"

namespace tqlint {
namespace {

using Constraint = ScaleGroup::Constraint;

/// Whether a float tensor's scale is of concern to its one reader alone, so that the reader may widen it.
bool is_private(const Subgraph& graph, const Links& links, int tensor) {
  while (links.consumers[tensor].size() == 1 && std::ranges::count(graph.outputs, tensor) == 0) {
    if (links.producer[tensor] == absent) {
      return true;
    }
    const Operator& producer = graph.operators[links.producer[tensor]];
    if (definition_of(producer).quantization.form != IntegerForm::same_scale) {
      return true;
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

/// Drafts one subgraph, operator by operator.
class Assigner {
 public:
  Assigner(const Model& model, int subgraph, const Recipe& recipe, Draft& draft)
      : source_(model.subgraphs[subgraph]), links_(links_of(source_)), recipe_(recipe), draft_(draft) {}

  void add(const Operator& original, const Precision& precision) {
    Operator op = original;
    draft_.serve(op.origin);
    if (definition_of(op).dependence == Dependence::input_shapes) {
      draft_.append(std::move(op));  // A shape is the same in any type, so nothing needs converting.
    } else if (precision.type == TensorType::FLOAT32) {
      add_float(std::move(op));
    } else {
      add_quantized(std::move(op), precision.type);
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

  void add_float(Operator op) {
    for (const size_t position : float_inputs(op)) {
      op.inputs[position] = draft_.as_type(op.inputs[position], TensorType::FLOAT32);
    }
    draft_.append(std::move(op));
  }

  void add_quantized(Operator op, TensorType type) {
    const QuantizationTraits& traits = definition_of(op).quantization;
    const bool shares_scale = traits.form == IntegerForm::same_scale || traits.form == IntegerForm::joins;
    const int shared_group = shares_scale ? share_scale(op, traits.form, type) : absent;
    if (!shares_scale) {
      rescale(op, traits, type);
    }
    for (const int output : op.outputs) {
      if (is_float(output)) {
        draft_.retype(output, type, shares_scale ? shared_group : output_group(traits, type));
      }
    }
    if (traits.adapt_options != nullptr) {
      traits.adapt_options(op, type);
    }
    draft_.append(std::move(op));
  }

  int output_group(const QuantizationTraits& traits, TensorType type) {
    if (traits.form != IntegerForm::fixed_output) {
      return draft_.groups().add({type});
    }
    const Affine fixed = type == TensorType::INT8 ? traits.fixed_int8 : traits.fixed_int16;
    return draft_.groups().add({type, Constraint::fixed, fixed});
  }

  /// Gives each float input a scale of its own.
  void rescale(Operator& op, const QuantizationTraits& traits, TensorType type) {
    const Operator original = op;
    for (const size_t position : float_inputs(op)) {
      const auto has_role = [&](const WeightsInput& use) {
        return std::cmp_equal(position, use.weights) || std::cmp_equal(position, use.bias);
      };
      if (std::ranges::none_of(traits.weights, has_role)) {
        op.inputs[position] = draft_.as_type(op.inputs[position], type);
      }
    }
    for (const WeightsInput& use : traits.weights) {
      if (is_float(original.input(use.weights))) {
        add_weights(op, use, type);
      }
    }
  }

  void add_weights(Operator& op, const WeightsInput& use, TensorType type) {
    const int source = op.inputs[use.weights];
    const Tensor& weights = source_.tensors[source];
    const bool is_dense = weights.shape.size() <= 2;
    const bool per_tensor = recipe_.per_tensor == PerTensorWeights::all ||
                            (recipe_.per_tensor == PerTensorWeights::dense && is_dense);
    const bool has_axis = use.channel_axis != absent && use.channel_axis < std::ssize(weights.shape);
    op.inputs[use.weights] = weights.is_constant()
                                 ? draft_.weights(source, has_axis && !per_tensor ? use.channel_axis : absent)
                                 : draft_.symmetric(draft_.as_type(source, TensorType::INT8));

    const bool has_bias = use.bias != absent && op.input(use.bias) != absent;
    if (op.input(use.data) == absent || !(has_bias || (use.bias_required && has_axis))) {
      return;
    }
    op.inputs.resize(std::max<size_t>(op.inputs.size(), use.bias + 1), absent);
    const TensorType bias_type = type == TensorType::INT16 ? TensorType::INT64 : TensorType::INT32;
    const int data = op.inputs[use.data];
    op.inputs[use.bias] =
        has_bias ? draft_.bias(op.inputs[use.bias], bias_type, data, op.inputs[use.weights])
                 : draft_.zero_bias(weights.shape[use.channel_axis], bias_type, data, op.inputs[use.weights]);
  }

  /// Brings the float inputs into one scale group, which it returns.
  int share_scale(Operator& op, IntegerForm form, TensorType type) {
    const std::vector<size_t> positions = float_inputs(op);
    const std::vector<int> sources = op.inputs;
    for (const size_t position : positions) {
      const int source = sources[position];
      const bool is_constant = source_.tensors[source].is_constant();
      op.inputs[position] =
          is_constant ? draft_.private_constant(source, type) : draft_.as_type(source, type);
    }

    ScaleGroups& groups = draft_.groups();
    const auto group_at = [&](size_t position) { return draft_.group_of(op.inputs[position]); };
    const bool already_agree = std::ranges::all_of(
        positions, [&](size_t position) { return groups.agree(group_at(position), group_at(positions[0])); });
    int shared = groups.add({type});
    for (const size_t position : positions) {
      // Joining widens a range, which must not cost the tensor's other readers their precision.
      const bool is_bound = groups[group_at(position)].constraint == Constraint::fixed ||
                            (form == IntegerForm::joins && !is_private(source_, links_, sources[position]));
      if (is_bound && !already_agree) {
        op.inputs[position] = draft_.requantized(op.inputs[position], groups.add({type}));
      }
      shared = groups.merge(shared, group_at(position));
    }
    return shared;
  }

  const Subgraph& source_;
  Links links_;
  const Recipe& recipe_;
  Draft& draft_;
};

TensorType port_type(const std::vector<Named<TensorType>>& types, const Model& model, const Entry& entry,
                     const Port& port, const Recipe& recipe) {
  const TensorType* asked = value_for(types, model, entry, port);
  return asked != nullptr ? *asked : recipe.activations;
}

void draft_subgraph(const Model& model, int subgraph, const Recipe& recipe, ScaleGroups& groups,
                    Layout& layout) {
  const Subgraph& source = model.subgraphs[subgraph];
  const std::vector<Entry> entries = entries_of(model);
  const auto entry = std::ranges::find(entries, subgraph, &Entry::subgraph);
  const bool is_entry = entry != entries.end();
  Draft draft(source, layout.draft.subgraphs[subgraph], layout.slots.of_subgraph(subgraph), groups);

  for (size_t i = 0; is_entry && i < source.inputs.size(); ++i) {
    const TensorType type = port_type(recipe.input_types, model, *entry, entry->inputs[i], recipe);
    if (source.tensors[source.inputs[i]].type == TensorType::FLOAT32 && type != TensorType::FLOAT32) {
      draft.retype(source.inputs[i], type, groups.add({group_type(type)}));
    }
  }

  Assigner assigner(model, subgraph, recipe, draft);
  for (size_t index = 0; index < source.operators.size(); ++index) {
    assigner.add(source.operators[index], layout.precisions[subgraph][index]);
  }

  for (size_t i = 0; i < source.outputs.size(); ++i) {
    const int output = source.outputs[i];
    if (source.tensors[output].type == TensorType::FLOAT32) {
      const TensorType type = is_entry
                                  ? port_type(recipe.output_types, model, *entry, entry->outputs[i], recipe)
                                  : TensorType::FLOAT32;
      replace_output(layout.draft, subgraph, output, draft.as_output(output, type));
    }
  }
}

/// Drops the float constants that nothing reads any more, and lists each group's members.
void tidy(const ScaleGroups& groups, Layout& layout) {
  const std::vector<Place> places = tensor_places(layout.draft);
  const PerTensor<int> moved = remove_unused_tensors(layout.draft);
  PerTensor<Slot> slots(layout.draft);
  std::map<int, int> group_numbers;
  for (const Place place : places) {
    if (moved[place] == absent) {
      continue;
    }
    const Place new_place{place.subgraph, moved[place]};
    Slot& slot = slots[new_place] = layout.slots[place];
    if (slot.role == Slot::Role::bias) {
      slot.data = moved[{place.subgraph, slot.data}];
      slot.weights = moved[{place.subgraph, slot.weights}];
    } else if (slot.role == Slot::Role::grouped) {
      const auto [number, is_new] = group_numbers.try_emplace(groups.root(slot.group), layout.groups.size());
      if (is_new) {
        layout.groups.push_back(groups[slot.group]);
      }
      slot.group = number->second;
      layout.groups[slot.group].members.push_back(new_place);
    }
  }
  layout.slots = std::move(slots);
}

Layout lay_out(const Model& model, const Recipe& recipe, Precisions precisions) {
  Layout layout{.draft = model, .slots = PerTensor<Slot>(model), .precisions = std::move(precisions)};
  ScaleGroups groups;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    draft_subgraph(model, subgraph, recipe, groups, layout);
  }
  tidy(groups, layout);
  set_versions(layout.draft);
  return layout;
}

/// Makes the operators fall back whose quantized versions the recipe's runtime does not load.
bool retreat_from_new_versions(const Model& model, const Recipe& recipe, Layout& layout) {
  std::map<Place, Place> by_origin;
  for (const Place place : operator_places(model)) {
    by_origin.emplace(model.op(place).origin, place);
  }
  bool retreated = false;
  for (const Place drafted : operator_places(layout.draft)) {
    const Operator& op = layout.draft.op(drafted);
    const auto source = by_origin.find(op.origin);
    if (source == by_origin.end() || model.op(source->second).code != op.code) {
      continue;
    }
    const Place place = source->second;
    Precision& precision = layout.precisions[place.subgraph][place.index];
    const int version = version_needed(layout.draft.subgraphs[drafted.subgraph], op);
    const Release needed = first_release(op.code, version).value_or(recipe.runtime);
    if (precision.type != TensorType::FLOAT32 && needed > recipe.runtime) {
      fall_back(model, place, recipe, too_new(precision.type, needed, recipe), precision);
      retreated = true;
    }
  }
  return retreated;
}

}  // namespace

Layout assign(const Model& model, const Recipe& recipe) {
  // A version can be told only from the finished operator, so those that are too new are found by drafting.
  Layout layout = lay_out(model, recipe, choose_precisions(model, recipe));
  while (retreat_from_new_versions(model, recipe, layout)) {
    layout = lay_out(model, recipe, std::move(layout.precisions));
  }
  return layout;
}

}  // namespace tqlint
