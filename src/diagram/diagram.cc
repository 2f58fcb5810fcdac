#include "diagram/diagram.h"

#include <fmt/core.h>

#include "diagram/graphviz.h"
#include "lint/subject.h"
#include "model/links.h"

namespace tqlint {

std::string draw(const Report& report, DiagramFormat format, const DiagramOptions& /*options*/) {
  std::string dot = "digraph model {\nnode [shape=box]\n";
  if (report.subject && !report.subject->model.subgraphs.empty()) {
    const Subgraph& graph = report.subject->model.subgraphs.front();
    const Links links = links_of(graph);
    for (size_t i = 0; i < graph.operators.size(); ++i) {
      dot += fmt::format("{}\n", i);
      for (const int input : graph.operators[i].inputs) {
        if (input != absent && links.producer[input] != absent) {
          dot += fmt::format("{} -> {}\n", links.producer[input], i);
        }
      }
    }
  }
  dot += "}\n";
  return format == DiagramFormat::dot ? dot : run_graphviz(dot, format == DiagramFormat::svg ? "svg" : "png");
}

}  // namespace tqlint
