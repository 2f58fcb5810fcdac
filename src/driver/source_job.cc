#include "driver/source_job.h"

#include <fmt/core.h>

#include "base/text.h"
#include "graphdef/read.h"
#include "rules/source/checks.h"
#include "rules/source/commands.h"

namespace tqlint {

void lint_source_graph(const Bytes& content, const std::string& path, Subject& subject, LintResults& results,
                       Report& report) {
  subject.source = std::make_shared<const SourceGraph>(read_source_graph(content, path));
  report.operator_count = distinct_nodes(*subject.source, [&](int index) {
                            const SourceNode& node = subject.source->nodes[index];
                            return !node.inputs.empty() && node.op != loop_variable_op;
                          }).size();
  run_rules(source_rules(), Stage::source, subject, results);
}

std::string why_not_quantized(const SourceGraph& graph) {
  return printable(
      fmt::format("{}: only a .tflite file can be quantized; pass the float one that this writes: {}",
                  graph.path, convert_command(graph)));
}

}  // namespace tqlint
