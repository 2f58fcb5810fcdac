#include "model/model.h"

namespace tqlint {
namespace {

template <class Item>
std::vector<Place> places_of(const Model& model, std::vector<Item> Subgraph::* items) {
  std::vector<Place> places;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    for (int index = 0; index < std::ssize(model.subgraphs[subgraph].*items); ++index) {
      places.push_back({subgraph, index});
    }
  }
  return places;
}

}  // namespace

std::string name_of(const Operator& op) {
  return op.code == OpCode::CUSTOM && !op.custom_code.empty() ? op.custom_code : name_of(op.code);
}

std::vector<Place> tensor_places(const Model& model) {
  return places_of(model, &Subgraph::tensors);
}

std::vector<Place> operator_places(const Model& model) {
  return places_of(model, &Subgraph::operators);
}

}  // namespace tqlint
