#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// The tensors that bound a subgraph of one entry of a float model. With no `inputs` it starts where the
/// model does, and with no `outputs` it ends there.
struct Boundary {
  int subgraph = 0;
  std::vector<int> inputs;
  std::vector<int> outputs;

  /// Those of them that take over the name and the position of one of the model's own, with that one.
  std::map<int, int> successors;
};

/// From the names of `--inputs` and `--outputs`. Nothing if there are none. Throws Error.
std::optional<Boundary> boundary_named(const Model& model, std::span<const std::string> inputs,
                                       std::span<const std::string> outputs);

}  // namespace tqlint
