#pragma once

#include <optional>
#include <string_view>

#include "model/model.h"
#include "target/release.h"

namespace tqlint {

/// The metadata entry in which the converter says what a model needs.
inline constexpr std::string_view oldest_runtime_entry = "min_runtime_version";

/// The oldest runtime that loads the model, going by its operators' versions.
std::optional<Release> oldest_runtime(const Model& model);

/// Sets that entry, unless no release is known to load any of the operators.
void record_oldest_runtime(Model& model);

}  // namespace tqlint
