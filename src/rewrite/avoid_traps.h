#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "target/micro/traps.h"

namespace tqlint {

/// Operators that were written in another form, all for one trap.
struct AvoidedTrap {
  const Trap* trap = nullptr;
  std::string_view form;         ///< "on a matrix, with a RESHAPE"
  std::vector<Place> operators;  ///< In the user's file.
};

struct Rewritten {
  Model model;
  /// For each tensor, the one of the given model whose values it holds, or `absent`.
  PerTensor<int> sources;
  std::vector<AvoidedTrap> avoided;
  bool pins_batch = false;  ///< The new forms go by the stored shapes, so an open batch is open no longer.
};

/// Applies the workarounds of the device's traps to a quantized model or a layout's draft, but for those of
/// the `skipped_rules`. It computes the same integers as before. `source` is the float model, which tells
/// whose stored shapes can be relied on.
Rewritten avoid_traps(Model quantized, const Model& source, const Device& device,
                      const std::set<std::string>& skipped_rules);

}  // namespace tqlint
