#pragma once

#include <optional>
#include <string>

#include "quantize/ranges.h"

namespace tqlint {

/// A model's ranges as a JSON document, in the format that docs/quantizing.md describes.
std::string ranges_to_json(const Model& model, const Ranges& ranges);

/// Widens `ranges` to include those saved at `path`. Throws Error if that is no such file, or was saved for
/// another model or other weights. Returns a remark for the report if the file does not say for which.
[[nodiscard]] std::optional<std::string> merge_saved_ranges(const std::string& path, const Model& model,
                                                            Ranges& ranges);

}  // namespace tqlint
