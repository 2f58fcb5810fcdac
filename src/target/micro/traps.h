#pragma once

#include <string_view>
#include <vector>

#include "model/model.h"
#include "target/device.h"

namespace tqlint {

/// TFLite Micro's own kernels, and those that a board's build has in their place.
enum class Kernels { reference, cmsis_nn, cmsis_nn_helium, esp_nn };

/// For people: "CMSIS-NN".
std::string_view name_of(Kernels kernels);

/// The rule that reports their traps.
std::string_view rule_for(Kernels kernels);

/// An exact rewrite of a quantized operator that avoids a trap. rewrite/micro/ carries it out.
enum class Workaround {
  none,
  as_matrix,
  merged_axes,
  uncropped,
  padding_apart,
  margins_apart,
  groups_apart,
  activation_apart,
  zero_bias
};

/// An operator that is computed rightly on a desktop, but not on every board.
struct Trap {
  Kernels kernels;
  std::vector<OpCode> codes;
  std::vector<TensorType> types;  ///< Of the output; with none, all.
  bool (*holds)(const Model& model, Place op);
  std::string_view condition;  ///< A clause that can follow "because".
  std::string_view effect;     ///< What the kernel does: "aborts".
  Workaround workaround = Workaround::none;
  /// What the author can change, where there is no workaround or it does not apply.
  std::string_view advice;
};

/// The traps that an operator of a quantized model, or of a layout's draft, falls into on the target's
/// boards. They are rows of a table that lasts as long as the program.
std::vector<const Trap*> traps_at(const Model& model, Place op, Target target);

}  // namespace tqlint
