#include "diagram/fold.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "diagram/markup.h"
#include "measure/measurements.h"
#include "model/layer_name.h"
#include "report/wording.h"

namespace tqlint::diagram {
namespace {

// These keep an overview to what a screen shows at a size that can be read.
constexpr size_t most_layers_unfolded = 20;
constexpr size_t most_nodes = 32;
constexpr size_t pieces_wanted = 14;  ///< Of a row with more nodes than that.
constexpr size_t most_findings_opened = 6;
constexpr size_t deepest_block = 12;

using Row = std::span<const LayerGroup>;

/// "blocks." for "blocks.6", and "block" for both "block" and "block_1", as Keras numbers them.
std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789_") + 1);
}

/// The first `depth` parts of a layer's name.
std::string_view scope_of(std::string_view layer, size_t depth) {
  size_t end = 0;
  for (; depth > 0 && end < layer.size(); --depth) {
    end = layer.find(separator_in(layer), end + 1);
  }
  return layer.substr(0, end);
}

/// The digest of each operator to draw. One in a subgraph that is not drawn counts towards its caller.
std::map<Place, Digest> drawn_operators(const AnnotatedModel& annotated, const Selection& selection) {
  std::set<int> opened;
  for (Place op : selection.focused) {
    for (; op.exists(); op = annotated.callers[op.subgraph]) {
      opened.insert(op.subgraph);
    }
  }
  std::map<Place, Digest> digests;
  for (Place op : operator_places(annotated.model)) {
    const Annotation& annotation = annotated.at(op);
    while (selection.view != View::operators && !opened.contains(op.subgraph) &&
           annotated.callers[op.subgraph].exists()) {
      op = annotated.callers[op.subgraph];
    }
    if (!annotation.unpacks_weights || !annotation.findings.empty() || selection.focused.contains(op)) {
      digests[op].add(annotation);
    }
  }
  return digests;
}

/// A group for each layer, or for each operator where the selection asks for that.
std::vector<LayerGroup> layers_of(const AnnotatedModel& annotated, const Selection& selection) {
  std::vector<LayerGroup> layers;
  for (const auto& [op, digest] : drawn_operators(annotated, selection)) {
    const Annotation& annotation = annotated.at(op);
    const bool is_focused = selection.focused.contains(op);
    const bool is_alone = is_focused || selection.view == View::operators;
    if (is_alone || layers.empty() || layers.back().is_focused || layers.back().subgraph != op.subgraph ||
        layers.back().name != annotation.layer) {
      layers.push_back({.subgraph = op.subgraph,
                        .name = annotation.layer,
                        .is_focused = is_focused,
                        .is_wanted = is_focused});
    }
    layers.back().operators.push_back(op.index);
    layers.back().add(digest);
    if (!is_alone && !annotation.kind.empty()) {
      layers.back().kind = annotation.kind;
    }
  }
  return layers;
}

/// The greater, the more there is to see in a group.
auto interest_of(const AnnotatedModel& annotated, const LayerGroup& group) {
  return std::tuple(group.is_wanted, annotated.worst_of(group.findings).value_or(Severity::note),
                    -group.own_db.value_or(exact_db));
}

/// Marks the layer that loses most, and those with the gravest findings.
void mark_wanted(const AnnotatedModel& annotated, std::vector<LayerGroup>& layers) {
  std::vector<std::reference_wrapper<LayerGroup>> ranked(layers.begin(), layers.end());
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](const LayerGroup& layer) { return interest_of(annotated, layer); });
  for (LayerGroup& layer : std::span(ranked).first(most_findings_opened)) {
    layer.is_wanted = annotated.worst_of(layer.findings) > Severity::note;
  }
  LayerGroup& lossiest = *std::ranges::min_element(
      layers, {}, [](const LayerGroup& layer) { return layer.own_db.value_or(exact_db); });
  lossiest.is_wanted |= lossiest.own_db.has_value();
}

LayerGroup joined(Row parts) {
  LayerGroup whole = parts.front();
  for (const LayerGroup& part : parts.subspan(1)) {
    whole.add(part);
    whole.operators.insert(whole.operators.end(), part.operators.begin(), part.operators.end());
    whole.layers += part.layers;
    whole.last_name = part.last_name.empty() ? part.name : part.last_name;
    whole.is_wanted |= part.is_wanted;
    whole.is_focused |= part.is_focused;
  }
  return whole;
}

/// Blocks that differ only in their numbers, named as one where they can be: "blocks.0-11".
LayerGroup series_of(Row blocks) {
  LayerGroup series = joined(blocks);
  const auto number_in = [](const std::string& name) {
    return name.substr(name.find_last_not_of("0123456789") + 1);
  };
  if (!number_in(series.name).empty() && !number_in(series.last_name).empty()) {
    series.name += "-" + number_in(std::exchange(series.last_name, ""));
  }
  return series;
}

/// Appends a row of layers whose names agree before their part at `depth`. Of each series of blocks there, it
/// opens the worst and any that hold a wanted layer, and folds the others.
void fold_repeats(const AnnotatedModel& annotated, Row row, size_t depth, std::vector<LayerGroup>& result) {
  if (row.size() == 1 || depth > deepest_block) {
    result.insert(result.end(), row.begin(), row.end());
    return;
  }
  std::vector<LayerGroup> blocks;
  std::vector<Row> contents;
  for (; !row.empty(); row = row.subspan(contents.back().size())) {
    const std::string_view scope = scope_of(row.front().name, depth);
    contents.emplace_back(row.begin(), std::ranges::find_if(row, [&](const LayerGroup& layer) {
                            return scope_of(layer.name, depth) != scope ||
                                   layer.subgraph != row.front().subgraph;
                          }));
    blocks.push_back(joined(contents.back()));
    blocks.back().name = scope;
    blocks.back().last_name.clear();
  }
  for (auto block = blocks.begin(); block != blocks.end();) {
    const auto end = std::find_if(block + 1, blocks.end(), [&](const LayerGroup& next) {
      return block->layers == 1 || next.layers == 1 || next.subgraph != block->subgraph ||
             stem_of(next.name) != stem_of(block->name);
    });
    const auto worst = std::ranges::max_element(
        block, end, {}, [&](const LayerGroup& one) { return interest_of(annotated, one); });
    const bool is_series = end - block > 1;
    const LayerGroup all = series_of({block, end});
    const std::string title =
        fmt::format("{} of {}", worst->is_wanted && !worst->is_focused ? "the worst" : "one",
                    all.last_name.empty() ? all.name : fmt::format("{} such blocks", end - block));
    while (block != end) {
      const auto open =
          std::find_if(block, end, [&](const LayerGroup& one) { return one.is_wanted || &one == &*worst; });
      if (open != block) {
        result.push_back(series_of({std::exchange(block, open), open}));
        continue;
      }
      const size_t start = result.size();
      fold_repeats(annotated, contents[block++ - blocks.begin()], depth + 1, result);
      for (size_t i = start; is_series && i < result.size(); ++i) {
        result[i].box = open == worst ? title : open->name;
      }
    }
  }
}

/// For each group, how many activations that earlier ones wrote are still to be read when it starts.
std::vector<int> widths_of(const AnnotatedModel& annotated, Row row) {
  std::vector<int> widths(row.size() + 1);
  for (size_t i = 0; i < row.size(); ++i) {
    for (const int op : row[i].operators) {
      for (const int tensor : annotated.model.op({row[i].subgraph, op}).outputs) {
        const std::vector<int>& readers = annotated.links[row[i].subgraph].consumers[tensor];
        const Place last{row[i].subgraph, readers.empty() ? op : readers.back()};
        ++widths[i + 1];
        --widths[std::ranges::upper_bound(row, last, std::less(), &LayerGroup::first) - row.begin()];
      }
    }
  }
  std::partial_sum(widths.begin(), widths.end(), widths.begin());
  return widths;
}

/// Joins a long row into a few pieces, cut where the graph is narrowest and around what is wanted.
std::vector<LayerGroup> in_pieces(const AnnotatedModel& annotated, Row row) {
  const std::vector<size_t> cuts =
      even_cuts(std::vector(row.size(), 1.0), widths_of(annotated, row), pieces_wanted);
  std::vector<LayerGroup> pieces;
  for (size_t start = 0, end = 1; start < row.size(); ++end) {
    if (end == row.size() || std::ranges::binary_search(cuts, end) || row[start].is_wanted ||
        row[end].is_wanted || row[end].box != row[start].box || row[end].subgraph != row[start].subgraph) {
      pieces.push_back(joined(row.subspan(start, end - start)));
      start = end;
    }
  }
  return pieces;
}

}  // namespace

std::vector<LayerGroup> fold(const AnnotatedModel& annotated, const Selection& selection) {
  std::vector<LayerGroup> row = layers_of(annotated, selection);
  if (selection.view == View::overview && row.size() > most_layers_unfolded) {
    if (selection.focused.empty()) {
      mark_wanted(annotated, row);
    }
    fold_repeats(annotated, std::exchange(row, {}), 1, row);
    row = row.size() > most_nodes ? in_pieces(annotated, row) : row;
  }
  if (!row.empty() && row.front().subgraph != row.back().subgraph) {
    for (LayerGroup& group : row) {
      const Place caller = annotated.callers[group.subgraph];
      group.box = fmt::format("subgraph {}: {}", group.subgraph,
                              caller.exists() ? "run by #" + operator_number(caller)
                                              : annotated.model.subgraphs[group.subgraph].name);
    }
  }
  return row;
}

std::vector<size_t> even_cuts(std::span<const double> sizes, std::span<const int> crossings, size_t count) {
  std::vector<double> starts(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  std::vector<size_t> cuts;
  for (size_t from = 0; count > 1 && from + 1 < sizes.size(); --count) {
    const double share = (starts.back() - starts[from]) / static_cast<double>(count);
    const auto cost = [&, goal = starts[from] + share](size_t cut) {
      const double miss = std::abs(starts[cut] - goal);
      return std::tuple(std::max(miss, share / 5), crossings[cut], miss);
    };
    size_t best = from + 1;
    for (size_t cut = best + 1; cut < sizes.size(); ++cut) {
      best = cost(cut) < cost(best) ? cut : best;
    }
    cuts.push_back(best);
    from = best;
  }
  return cuts;
}

}  // namespace tqlint::diagram
