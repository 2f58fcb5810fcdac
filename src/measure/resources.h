#pragma once

#include <optional>
#include <span>

#include "base/memory.h"
#include "dataset/samples.h"

namespace tqlint {

/// Fewer threads than were asked for, so that a run fits in memory.
struct ThreadLimit {
  int threads = 1;
  int asked_for = 1;
  MemoryLimit memory;
};

/// Works out what it takes to run `model` on these samples, or with none at its own shapes, before any of it
/// is taken. Nothing if `threads` fit. Throws ResourceError if not even one does, or the run passes the limit
/// on arithmetic.
std::optional<ThreadLimit> thread_limit_for(const Model& model, std::span<const Samples> samples,
                                            int threads);

}  // namespace tqlint
