#pragma once

#include <string>

namespace tqlint::diagram {

/// Lays out a graph in the DOT language and renders it in one of Graphviz's formats. Throws Error.
std::string run_graphviz(const std::string& dot, const char* format);

}  // namespace tqlint::diagram
