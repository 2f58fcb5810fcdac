#pragma once

#include <span>

#include "driver/batch.h"

namespace tqlint {

/// Takes in each model that comes from a pipe, which can be read only once, so that the files in which it
/// keeps weights are known before anything is written. Throws Error.
void read_piped_models(std::span<Job> jobs);

/// Throws an Error if an output of any of the jobs would replace the external weights of any of their models.
void check_spares_weights(std::span<const Job> jobs);

}  // namespace tqlint
