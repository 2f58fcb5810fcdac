#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dataset/storage.h"
#include "model/entry.h"

namespace tqlint {

/// How many classes an output has a score for, or 0. A lone number chooses between two.
size_t classes_scored(const Tensor& output);

/// The position in `entry.outputs` of the first that scores just so many classes.
std::optional<size_t> output_scoring(size_t classes, const Model& model, const Entry& entry);

/// The names in a labels file: one a line, perhaps after its number, or all on one line with commas.
std::vector<std::string> read_class_names(const Storage& file, const std::string& path);

/// The names that the model's metadata gives an output's classes. Empty unless there is one for each.
std::vector<std::string> declared_class_names(const Model& model, Place output);

}  // namespace tqlint
