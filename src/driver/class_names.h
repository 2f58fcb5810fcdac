#pragma once

#include <vector>

#include "board/c_array.h"
#include "options/settings.h"

namespace tqlint {

/// Throws Error if no output has a score for each of `--classes`, before a cut or after it.
void check_classes(const Settings& settings, const Model& whole, const Model& kept);

/// For each output of the prepared model whose classes `--classes`, the data or the metadata names.
std::vector<ClassNames> class_names(const Settings& settings, const Subject& subject);

}  // namespace tqlint
