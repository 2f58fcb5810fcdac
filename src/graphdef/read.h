#pragma once

#include <string>

#include "base/bytes.h"
#include "graphdef/graph.h"

namespace tqlint {

/// The graph's file within a SavedModel's directory. Any other path is returned as it is.
std::string graph_file_of(const std::string& path);

/// Whether the content looks like a frozen graph or a saved_model.pb.
bool is_source_graph(const Bytes& content);

/// Reads such content, which came from `graph_file_of(path)`. Throws Error, naming the file.
SourceGraph read_source_graph(const Bytes& content, const std::string& path);

}  // namespace tqlint
