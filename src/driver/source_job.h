#pragma once

#include <string>

#include "base/bytes.h"
#include "lint/engine.h"
#include "lint/subject.h"
#include "report/report.h"

namespace tqlint {

/// Reads a frozen graph or a SavedModel into the subject, and runs the rules that apply to it. Throws Error.
void lint_source_graph(const Bytes& content, const std::string& path, Subject& subject, LintResults& results,
                       Report& report);

/// One line on why such a graph cannot be quantized as it is, and what to run.
std::string why_not_quantized(const SourceGraph& graph);

}  // namespace tqlint
