#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "base/parallel.h"
#include "driver/handover.h"
#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// A model for a job to read: the file at `path`, unless its `content` is given.
struct ModelFile {
  std::string path;
  std::optional<Bytes> content;
  Handover handover;
};

struct Outcome {
  Report report;
  Bytes quantized;  ///< The file that `-o` writes. Empty if there is none, or an error blocks it.
  Bytes repaired;   ///< The float model, from `fix`; or from `check`, if --fix changed its graph.
};

// The library's entry points. What tqlint cannot do is no exception, but a report with Status::error.

/// Lints a model and, given data or saved ranges, quantizes it, measures it and writes it.
Outcome check(const ModelFile& model, const Settings& settings, const Progress& progress);

/// Repairs a float model, and writes it as a float model. Data lets it make more repairs, and prove them all.
Outcome fix(const ModelFile& model, const Settings& settings, const Progress& progress);

/// Measures a model that was quantized elsewhere against its float original.
Outcome compare(const ModelFile& original, const ModelFile& quantized, const Settings& settings,
                const Progress& progress);

}  // namespace tqlint
