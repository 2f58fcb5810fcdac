#pragma once

#include <string>

#include "driver/job.h"
#include "lint/stages.h"

namespace tqlint {

/// The bytes of a model. With `takes_graphs`, a SavedModel's folder stands for its graph.
Bytes content_of(const ModelFile& file, bool takes_graphs = false);

/// Whether the options ask for a quantized model or its figures, apart from giving ranges.
bool asks_for_model(const Settings& settings);

/// Throws Error for a damaged file, and for one that the job's task or options cannot be meant for.
Imported import_model(const Bytes& file, const Job& job, const Request& request);

/// Throws Error if the model is to be quantized, and that would lose a part of it.
void refuse_unknown_fields(const Imported& imported, const std::string& path);

}  // namespace tqlint
