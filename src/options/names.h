#pragma once

#include "extract/extract.h"
#include "options/settings.h"

namespace tqlint {

/// Whether the data is for the whole model's inputs, so that the head has to run on it.
bool runs_head(const Settings& settings, const Extraction* extraction);

/// Throws Error for an option that names an input, an output, classes or a piece that the model lacks. `kept`
/// is the model that is quantized, and `extraction` is null unless that is a subgraph.
void check_names(const Settings& settings, const Model& kept, const Extraction* extraction);

}  // namespace tqlint
