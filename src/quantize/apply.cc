#include "quantize/apply.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "model/edit.h"
#include "model/entry.h"
#include "quantize/stored_data.h"
#include "quantize/versions.h"
#include "target/oldest_runtime.h"

namespace tqlint {
namespace {

/// Takes out each QUANTIZE whose two sides turned out to have the same parameters.
/// Those that write an entry's outputs stay, since applications know the tensors.
void remove_idle_conversions(Subgraph& graph, bool is_entry) {
  std::vector<int> stand_in(graph.tensors.size());
  std::iota(stand_in.begin(), stand_in.end(), 0);
  std::vector<Operator> kept;
  for (Operator& op : graph.operators) {
    for (int& input : op.inputs) {
      input = input == absent ? absent : stand_in[input];
    }
    if (op.code == OpCode::QUANTIZE && op.input(0) != absent && op.outputs.size() == 1 &&
        !(is_entry && std::ranges::count(graph.outputs, op.outputs.front()) > 0)) {
      const Tensor& from = graph.tensors[op.inputs.front()];
      const Tensor& to = graph.tensors[op.outputs.front()];
      if (from.type == to.type && from.quantization == to.quantization) {
        stand_in[op.outputs.front()] = op.inputs.front();
        continue;
      }
    }
    kept.push_back(std::move(op));
  }
  graph.operators = std::move(kept);
  for (int& output : graph.outputs) {
    output = stand_in[output];
  }
}

}  // namespace

Quantized apply(const Layout& layout, const Plan& plan, int threads) {
  Model model = layout.draft;
  const std::vector<Place> places = tensor_places(model);
  std::vector<Place> constants;
  for (const Place place : places) {
    if (layout.slots[place].role != Slot::Role::unchanged) {
      model.tensor(place).quantization = plan.parameters[place];
      if (model.tensor(place).is_constant()) {
        constants.push_back(place);
      }
    }
  }
  for_each_item({threads}, "rounding weights", constants.size(), [&](int /*thread*/, size_t i) {
    Tensor& tensor = model.tensor(constants[i]);
    tensor.data = encode_data(tensor, layout.slots[constants[i]].role);
  });
  for (const Place place : constants) {
    if (layout.slots[place].has_blocks) {
      move_scales_to_tensor(model.subgraphs[place.subgraph], place.index);
    }
  }
  const std::vector<Entry> entries = entries_of(model);
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    remove_idle_conversions(model.subgraphs[subgraph],
                            std::ranges::count(entries, subgraph, &Entry::subgraph) > 0);
  }
  set_versions(model);
  record_oldest_runtime(model);
  remove_metadata(model, "reduced_precision_support");  // It lets a float model be computed in float16.

  const PerTensor<int> moved = remove_unused_tensors(model);
  PerTensor<int> partners(model, absent);
  for (const Place place : places) {
    if (moved[place] != absent) {
      partners[{place.subgraph, moved[place]}] = layout.slots[place].source;
    }
  }
  return {std::move(model), std::move(partners)};
}

}  // namespace tqlint
