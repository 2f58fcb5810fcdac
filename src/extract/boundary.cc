#include "extract/boundary.h"

#include "base/error.h"
#include "base/text.h"
#include "model/tensor_names.h"

namespace tqlint {

std::optional<Boundary> boundary_named(const Model& model, std::span<const std::string> inputs,
                                       std::span<const std::string> outputs) {
  std::optional<Boundary> boundary;
  const auto add = [&](std::string_view option, std::span<const std::string> names,
                       std::vector<int> Boundary::* side) {
    for (const std::string& name : names) {
      const Place tensor = find_tensor(model, name, option);
      Boundary& so_far = boundary ? *boundary : boundary.emplace(Boundary{tensor.subgraph});
      if (so_far.subgraph != tensor.subgraph) {
        fail("{}: '{}' is in another signature than the other tensors; extract from one at a time", option,
             printable(name));
      }
      (so_far.*side).push_back(tensor.index);
    }
  };
  add("--inputs", inputs, &Boundary::inputs);
  add("--outputs", outputs, &Boundary::outputs);
  return boundary;
}

}  // namespace tqlint
