#pragma once

#include "quantize/assign.h"
#include "quantize/tuning.h"

namespace tqlint {

/// A float model with all that decides how it is quantized.
struct Candidate {
  Model model;
  Ranges ranges;
  Config config;
  Tuning tuning;
};

/// Assigns, plans and applies.
inline Quantized quantize(const Candidate& candidate, int threads = 1) {
  return quantize_tuned(assign(candidate.model, candidate.config), candidate.ranges, candidate.tuning,
                        threads);
}

}  // namespace tqlint
