#pragma once

#include <random>

#include "model/model.h"

namespace tqlint::fuzz {

/// Makes one change of the kind that leaves a file well-formed, though it may no longer make sense.
void mutate(Model& model, std::mt19937& random);

}  // namespace tqlint::fuzz
