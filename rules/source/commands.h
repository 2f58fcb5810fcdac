#pragma once

#include <string>

#include "graphdef/graph.h"

namespace tqlint {

// What to run to convert this very graph to a float model.tflite. Python comes as the indented lines of a
// finding's help.

/// One line for the shell.
std::string convert_command(const SourceGraph& graph);

/// With an open batch set to 1. Any other open size is a name, SIZE, for the user to set.
std::string convert_with_fixed_sizes(const SourceGraph& graph);

/// With the converter told that every TensorList holds a batch of 1.
std::string convert_with_single_batch_lists(const SourceGraph& graph);

}  // namespace tqlint
