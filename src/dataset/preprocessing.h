#pragma once

#include "dataset/dataset.h"

namespace tqlint {

/// Sets the normalization of a feed that fits, and adds its steps. Throws Error for values that cannot apply.
void add_normalization(Feed& feed, const Model& model, const Entry& entry,
                       const Preprocessing& preprocessing);

}  // namespace tqlint
