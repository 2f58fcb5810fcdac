#include "diagram/boxes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "model/layer_name.h"
#include "rewrite/lowered_convolution.h"
#include "rewrite/recurrent_loop.h"

namespace tqlint::diagram {
namespace {

/// The scope that Keras opens for each step of a recurrent layer.
struct CellName {
  RecurrentLoop::Cell cell;
  std::string_view scope;
  std::string_view kind;
};

constexpr std::array<CellName, 3> cell_names{
    {{RecurrentLoop::Cell::gru, "/gru_cell", "GRU"},
     {RecurrentLoop::Cell::lstm, "/lstm_cell", "LSTM"},
     {RecurrentLoop::Cell::simple, "/simple_rnn_cell", "SimpleRNN"}}};

std::string_view output_name(const Subgraph& graph, const Operator& op) {
  return op.outputs.empty() ? std::string_view() : graph.tensors[op.outputs.front()].name;
}

LayerBox box_of(const Model& model, const LoweredConvolution& lowered) {
  const Place place = lowered.convolution;
  std::string kind = lowered.is_1d ? "Conv1D" : "Conv2D";
  if (lowered.is_dilated) {
    kind += lowered.dilation.empty() ? ", dilated"
                                     : fmt::format(", dilation {}", std::ranges::max(lowered.dilation));
  }
  return {layer_name(model.subgraphs[place.subgraph], model.op(place)), kind, place.subgraph,
          lowered.operators};
}

/// The kind of each layer that has a cell's scope in it, by the layer's name.
std::map<std::string, std::string_view> layers_with_cells(const Subgraph& graph) {
  std::map<std::string, std::string_view> layers;
  for (const Operator& op : graph.operators) {
    const std::string_view name = output_name(graph, op);
    for (const CellName& cell : cell_names) {
      if (const size_t at = name.find(cell.scope); at != std::string_view::npos) {
        const std::string_view paths = name.substr(0, at);
        layers.emplace(paths.substr(paths.rfind(';') + 1), cell.kind);
      }
    }
  }
  return layers;
}

/// The operators of a layer with a cell. It is unrolled if they multiply by the same weights again and again.
LayerBox recurrent_box(const Model& model, int subgraph, const std::string& layer, std::string_view kind) {
  const Subgraph& graph = model.subgraphs[subgraph];
  LayerBox box{.layer = layer, .subgraph = subgraph};
  std::map<int, size_t> uses_of_weights;
  size_t steps = 0;
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    const std::string_view name = output_name(graph, op);
    const bool is_member =
        name.starts_with(layer + "/") || name.find(";" + layer + "/") != std::string_view::npos;
    if (!is_member) {
      continue;
    }
    if (op.code == OpCode::FULLY_CONNECTED) {
      steps = std::max(steps, ++uses_of_weights[op.input(1)]);
    }
    if (steps > 1 && box.first_step == 0) {
      box.first_step = box.operators.size();
    }
    box.operators.push_back(index);
  }
  box.kind = fmt::format("{}, unrolled over {}", kind, counted(steps, "step"));
  return box;
}

}  // namespace

std::vector<LayerBox> find_layer_boxes(const Model& model) {
  std::vector<LayerBox> boxes;
  std::set<Place> taken;
  const auto add = [&](LayerBox box) {
    if (std::ranges::any_of(box.operators, [&](int op) { return taken.contains({box.subgraph, op}); })) {
      return;
    }
    for (const int op : box.operators) {
      taken.insert({box.subgraph, op});
    }
    boxes.push_back(std::move(box));
  };
  for (const LoweredConvolution& lowered : find_lowered_convolutions(model)) {
    add(box_of(model, lowered));
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    for (const auto& [layer, kind] : layers_with_cells(model.subgraphs[subgraph])) {
      if (LayerBox box = recurrent_box(model, subgraph, layer, kind); box.is_unrolled()) {
        add(std::move(box));
      }
    }
  }
  return boxes;
}

std::vector<std::string> subgraph_titles(const Model& model) {
  std::vector<std::string> titles;
  for (const Subgraph& graph : model.subgraphs) {
    titles.push_back(graph.name);
  }
  for (const Signature& signature : model.signatures) {
    titles[signature.subgraph] = signature.key;
  }
  for (const RecurrentLoop& loop : find_recurrent_loops(model)) {
    const auto* cell = std::ranges::find(cell_names, loop.cell, &CellName::cell);
    const std::string_view kind = cell != cell_names.end() ? cell->kind : "recurrent";
    titles[loop.condition] = "the loop's condition";
    titles[loop.body] = fmt::format("one step of the {} layer {}", kind, loop.layer);
  }
  for (size_t i = 0; i < titles.size(); ++i) {
    titles[i] =
        fmt::format("subgraph {}{}{}", i, titles[i].empty() ? "" : ": ", shortened(printable(titles[i]), 60));
  }
  return titles;
}

}  // namespace tqlint::diagram
