#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "quantize/groups.h"
#include "quantize/layout.h"
#include "quantize/pin.h"

namespace tqlint {

/// The edits from which one subgraph of a layout is built. The float subgraph's tensors keep their indices in
/// the draft; copies, conversions and quantized constants are appended. Methods return tensors of the draft.
class Draft {
 public:
  /// `graph` and `slots` start as a copy of `source` and its empty slots. `widens_directly` is whether the
  /// runtime's QUANTIZE turns int8 into int16.
  Draft(const Subgraph& source, Subgraph& graph, std::vector<Slot>& slots, ScaleGroups& groups,
        std::map<int, Pin> pins, bool widens_directly);

  ScaleGroups& groups() { return groups_; }
  int group_of(int tensor) const { return slots_[tensor].group; }

  /// As `set_origin`, with the operator that wrote a tensor of the float subgraph.
  void take_origin_of_producer(int source);

  /// Sets the operator of the user's file that the conversions inserted from now on are there for.
  void set_origin(Place origin) { origin_ = origin; }
  void append(Operator op);

  /// Makes an activation a quantized one.
  void retype(int tensor, TensorType type, int group);

  /// A tensor of the float subgraph in this type: itself, or a conversion that all its readers share.
  int as_type(int source, TensorType type);

  /// Makes a tensor of the draft the one that an output of the subgraph is known by, with its name.
  int as_output(int source, int output);

  /// A quantized activation with the pin's parameters: itself if it has them or its group `may_change`, else
  /// a copy.
  int pinned(int tensor, const Pin& pin, bool may_change);

  /// Gives a tensor that was just written the range that the user pinned it to, if any.
  void apply_pin(int source);

  /// Makes all later readers of `source`, which nothing writes, read `tensor`. With `takes_values`, that is
  /// from now on measured against `source`.
  void alias(int source, int tensor, bool takes_values);

  /// A copy of a quantized activation in another scale group.
  int requantized(int tensor, int group);

  /// A quantized activation with zero point 0: itself where its group allows that, else a copy.
  int symmetric(int tensor);

  /// A constant quantized like an activation, in a group of its own that the caller may merge.
  int private_constant(int source, TensorType type);

  /// A tensor with no elements, which tells the kernel that writes `values.output` one of its inner scales.
  int intermediate(Intermediate values, TensorType type, int group);

  /// Shared by the operators that read them along the same axis.
  int weights(int source, int channel_axis, WeightFormat format, bool as_matrix = false);

  /// The floats that quantized weights stand for.
  int dequantized(int weights);

  /// Appends an operator with one output, which is not quantized and has no twin in the float subgraph.
  int add_step(Operator op, Tensor output);

  /// A list of int32.
  int int_constant(const std::string& name, std::vector<int> values);

  /// Never shared, since its scale is the product of those of `data` and `weights`.
  /// Where `data` is absent, `data_scale` stands for its scale.
  int bias(int source, TensorType type, int data, int weights, float data_scale);
  int zero_bias(int channels, TensorType type, int data, int weights);

 private:
  int add(Tensor tensor, TensorType type, Slot slot);
  int holder_of(int source) const;
  int add_conversion(int tensor, TensorType type, int group);
  std::string unused_name(const std::string& wanted);

  const Subgraph& source_;
  Subgraph& graph_;
  std::vector<Slot>& slots_;
  ScaleGroups& groups_;
  std::map<int, Pin> pins_;
  bool widens_directly_;
  std::map<int, int> aliases_;
  Place origin_;
  std::set<std::string> names_;
  std::set<int> outputs_;
  std::map<std::pair<int, TensorType>, int> conversions_;
  std::map<std::tuple<int, int, int, bool, bool>, int> weights_;
  std::map<int, int> dequantized_;
};

}  // namespace tqlint
