#pragma once

#include <vector>

#include "model/model.h"
#include "ops/node.h"
#include "quantize/precision.h"

namespace tqlint {

/// Tensors that share one scale and zero point.
struct ScaleGroup {
  enum class Constraint {
    none,
    symmetric,  ///< The zero point is 0.
    fixed       ///< An operator prescribes the parameters.
  };

  TensorType type = TensorType::INT8;  ///< int8 or int16. A uint8 member is its int8 twin, moved by 128.
  Constraint constraint = Constraint::none;
  Affine fixed;
  std::vector<Place> members;
};

/// What one tensor of the draft is, and where its numbers come from.
struct Slot {
  enum class Role {
    unchanged,
    grouped,  ///< An activation, or a constant that is quantized as one.
    weights,
    bias
  };

  Role role = Role::unchanged;
  int source = absent;  ///< The tensor of the float model whose values it holds. None for a supplied bias.
  int group = absent;
  int channel_axis = absent;  ///< Of weights with a scale for each channel.
  int data = absent;          ///< Of a bias: the two tensors of the draft whose product it is added to.
  int weights = absent;
};

/// The quantized model in all but its numbers. It needs no data.
struct Layout {
  /// The graph as it will be written, with its types, conversions and versions. It cannot run: its scales are
  /// all 1, and its constants still hold float values.
  Model draft;
  PerTensor<Slot> slots;  ///< Of the draft.
  std::vector<ScaleGroup> groups;
  Precisions precisions;  ///< Of the float model's operators.
};

}  // namespace tqlint
