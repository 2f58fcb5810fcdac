#include "optimize/layers.h"

#include <string>

#include "model/layer_name.h"
#include "ops/table.h"

namespace tqlint {

std::vector<Layer> layers_among(const Model& model, std::span<const Place> operators) {
  std::vector<Layer> layers;
  std::string open_layer;
  for (const Place place : operators) {
    const Operator& op = model.op(place);
    const bool has_weights = !definition_of(op).quantization.refined_for(op).weights.empty();
    std::string name = has_weights ? "" : layer_name(model.subgraphs[place.subgraph], op);
    if (name.empty() || name != open_layer || layers.back().back().subgraph != place.subgraph) {
      layers.emplace_back();
    }
    layers.back().push_back(place);
    open_layer = std::move(name);
  }
  return layers;
}

}  // namespace tqlint
