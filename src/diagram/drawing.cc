#include "diagram/drawing.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "diagram/cards.h"
#include "diagram/graphviz.h"
#include "diagram/markup.h"
#include "diagram/palette.h"

namespace tqlint::diagram {
namespace {

/// Past this effort, Graphviz gets fewer rounds to tidy the layout, and draws straight edges.
constexpr size_t most_effort_for_curves = 2500;

/// Past this, it could take minutes.
constexpr size_t most_effort = 60'000;

/// Verdana is about as wide as DejaVu Sans, so text still fits its box for a reader who lacks that.
constexpr std::string_view font_names = "DejaVu Sans,Verdana,sans-serif";

/// Nodes and edges, added in execution order.
class Sketch {
 public:
  Sketch(const AnnotatedModel& annotated, const Selection& selection)
      : annotated_(annotated), selection_(selection), stretches_(fold(annotated, selection)) {
    const std::vector<Entry> entries =
        annotated.links.empty() ? std::vector<Entry>() : entries_of(annotated.model);
    for (const Entry& entry : entries) {
      for (const Port& port : entry.inputs) {
        writers_.emplace(port.tensor, add(port_card(annotated, port, Side::inputs), entry.subgraph, absent));
      }
    }
    for (const Stretch& stretch : stretches_) {
      add_stretch(stretch);
    }
    for (const Entry& entry : entries) {
      for (const Port& port : entry.outputs) {
        connect(port.tensor, add(port_card(annotated, port, Side::outputs), entry.subgraph, absent));
      }
    }
  }

  Drawing finish(DrawingStyle style) const {
    Drawing drawing{.has_folds = std::ranges::any_of(stretches_, &Stretch::is_folded),
                    .effort = nodes_.size()};
    for (const Node& node : nodes_) {
      drawing.details[node.card.id] = node.card.details;
    }
    for (const auto& [from, to] : edges_) {
      drawing.effort += std::max(0, nodes_[to].depth - nodes_[from].depth - 1);
    }
    drawing.dot =
        "digraph model {\n" + settings(style, drawing.effort) + node_statements() + edge_statements() + "}\n";
    return drawing;
  }

 private:
  struct Node {
    Card card;
    int subgraph = 0;
    int box = absent;
    int depth = 0;
    bool is_float = false;
  };

  size_t add(Card card, int subgraph, int box) {
    nodes_.push_back({std::move(card), subgraph, box});
    return nodes_.size() - 1;
  }

  void connect(Place tensor, size_t reader) {
    const auto writer = writers_.find(tensor);
    if (writer != writers_.end() && writer->second != reader) {
      edges_.emplace(writer->second, reader);
      nodes_[reader].depth = std::max(nodes_[reader].depth, nodes_[writer->second].depth + 1);
    }
  }

  void add_stretch(const Stretch& stretch) {
    const int subgraph = stretch.subgraph;
    const int box = annotated_.at(stretch.first()).box;
    const auto is_in_box = [&](int op) { return annotated_.at({subgraph, op}).box == box; };
    const size_t node = add(stretch_card(annotated_, stretch, selection_.focused.contains(stretch.first())),
                            subgraph, std::ranges::all_of(stretch.operators, is_in_box) ? box : absent);
    nodes_[node].is_float = !stretch.is_folded() && annotated_.at(stretch.first()).stays_float();
    for (const int index : stretch.operators) {
      const Operator& op = annotated_.model.op({subgraph, index});
      for (const int input : op.inputs) {
        connect({subgraph, input}, node);
      }
      for (const int output : op.outputs) {
        writers_[{subgraph, output}] = node;
      }
      for (const int called : called_subgraphs(op)) {
        calls_.emplace(node, called);
      }
    }
  }

  std::string settings(DrawingStyle style, size_t effort) const {
    std::string text = fmt::format(
        "graph [fontname=\"{0}\" labelloc=t labeljust=l pad=0.2 ranksep=0.26 nodesep=0.22 newrank=true "
        "label=<{2}>]\n"
        "node [fontname=\"{0}\" shape=box margin=\"0.11,0.07\" height=0.3]\n"
        "edge [color=\"{1}\" arrowsize=0.6]\n",
        font_names, palette::line, heading_label(annotated_, stretches_, style.with_verdict));
    if (effort > most_effort_for_curves) {
      text += "graph [splines=line nslimit=0.2 mclimit=0.1]\n";
    }
    if (style.is_bitmap) {
      text += "graph [dpi=144 size=\"40,110\"]\n";  // Inches. A larger picture is scaled down to fit.
    }
    return text;
  }

  /// Clusters have no names, since Graphviz would order those by their addresses in memory.
  static std::string cluster(std::string_view attributes, std::string_view body) {
    return fmt::format("subgraph {{\ngraph [cluster=true style=\"rounded,filled\" {}]\n{}}}\n", attributes,
                       body);
  }

  std::string node_statements() const {
    std::vector<std::string> subgraphs(annotated_.model.subgraphs.size());
    std::vector<std::string> boxes(annotated_.boxes.size());
    for (const Node& node : nodes_) {
      std::string& body = node.box == absent ? subgraphs[node.subgraph] : boxes[node.box];
      body += fmt::format("{0} [id={0} {1}]\n", node.card.id, node.card.attributes);
    }
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (!boxes[i].empty()) {
        subgraphs[annotated_.boxes[i].subgraph] += cluster(box_attributes(annotated_.boxes[i]), boxes[i]);
      }
    }
    if (subgraphs.size() == 1) {
      return subgraphs.front();
    }
    const std::vector<std::string> titles = subgraph_titles(annotated_.model);
    std::string text;
    for (size_t i = 0; i < subgraphs.size(); ++i) {
      text += subgraphs[i].empty() ? "" : cluster(subgraph_attributes(titles[i]), subgraphs[i]);
    }
    return text;
  }

  /// The node of each subgraph that a call points to: the first that feeds another, which a loop's counter
  /// does not, or else the first.
  std::map<int, size_t> start_nodes() const {
    std::map<int, size_t> starts;
    for (const auto& [from, to] : edges_) {
      starts.emplace(nodes_[from].subgraph, from);
    }
    for (size_t node = 0; node < nodes_.size(); ++node) {
      starts.emplace(nodes_[node].subgraph, node);
    }
    return starts;
  }

  std::string edge_statements() const {
    std::string text;
    const auto add_edge = [&](size_t from, size_t to, std::string_view attributes) {
      text += fmt::format("{} -> {}{}\n", nodes_[from].card.id, nodes_[to].card.id, attributes);
    };
    const std::string in_float = fmt::format(" [color=\"{}\" penwidth=2]", palette::float_island.ink);
    for (const auto& [from, to] : edges_) {
      add_edge(from, to, nodes_[from].is_float && nodes_[to].is_float ? in_float : "");
    }
    const std::map<int, size_t> starts = start_nodes();
    for (const auto& [caller, subgraph] : calls_) {
      if (const auto start = starts.find(subgraph); start != starts.end()) {
        add_edge(caller, start->second, " [style=dotted penwidth=1.5 arrowhead=empty weight=8]");
      }
      // Nodes that nothing feeds would otherwise drift to the top of the picture.
      for (size_t node = 0; node < nodes_.size(); ++node) {
        if (nodes_[node].subgraph == subgraph && nodes_[node].depth == 0 && node != starts.at(subgraph)) {
          add_edge(caller, node, " [style=invis]");
        }
      }
    }
    return text;
  }

  const AnnotatedModel& annotated_;  // NOLINT(*-ref-data-members): a sketch lasts for one call.
  const Selection& selection_;       // NOLINT(*-ref-data-members)
  std::vector<Stretch> stretches_;
  std::vector<Node> nodes_;
  std::map<Place, size_t> writers_;  ///< The node that gives each tensor.
  std::set<std::pair<size_t, size_t>> edges_;
  std::set<std::pair<size_t, int>> calls_;  ///< From a node to a subgraph.
};

std::string render(const Drawing& drawing, const char* format) {
  if (drawing.effort > most_effort) {
    fail(
        "a diagram of these {} would take too long to lay out; choose a narrower --focus, or write a .dot "
        "file",
        counted(drawing.details.size(), "node"));
  }
  return run_graphviz(drawing.dot, format);
}

std::string tooltip(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += (text.empty() ? "" : "&#10;") + markup_text(line);
  }
  return "<title>" + text + "</title>\n";
}

}  // namespace

Drawing compose(const AnnotatedModel& annotated, const Selection& selection, DrawingStyle style) {
  return Sketch(annotated, selection).finish(style);
}

std::string to_png(const Drawing& drawing) {
  return render(drawing, "png");
}

// Graphviz does not escape tooltips reliably, so they go in afterwards, in place of the titles that it makes
// of ids. Its comments go too. All of these have lines of their own, since no name holds a line break any
// more.
std::string to_svg(const Drawing& drawing) {
  constexpr std::string_view title = "<title>";
  const std::string rendered = render(drawing, "svg");
  std::string svg;
  for (size_t at = rendered.find("<svg"); at < rendered.size();) {
    const size_t end = std::min(rendered.find('\n', at), rendered.size()) + 1;
    const std::string_view line = std::string_view(rendered).substr(at, end - at);
    at = end;
    if (line.starts_with(title)) {
      const std::string id(line.substr(title.size(), line.rfind('<') - title.size()));
      svg += drawing.details.contains(id) ? tooltip(drawing.details.at(id)) : "";
    } else if (!line.starts_with("<!--")) {
      svg += line;
    }
  }
  return svg;
}

}  // namespace tqlint::diagram
