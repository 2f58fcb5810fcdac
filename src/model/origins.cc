#include "model/origins.h"

namespace tqlint {

void reset_origins(Model& model) {
  for (const Place place : tensor_places(model)) {
    model.tensor(place).origin = place;
  }
  for (const Place place : operator_places(model)) {
    model.subgraphs[place.subgraph].operators[place.index].origin = place;
  }
}

Model with_origins_of(const Model& before, Model reread) {
  for (const Place place : tensor_places(before)) {
    reread.tensor(place).origin = before.tensor(place).origin;
  }
  for (const Place place : operator_places(before)) {
    reread.subgraphs[place.subgraph].operators[place.index].origin = before.op(place).origin;
  }
  return reread;
}

}  // namespace tqlint
