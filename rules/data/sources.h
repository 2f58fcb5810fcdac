#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lint/context.h"
#include "lint/stages.h"

namespace tqlint {

/// One entry's data, and the option that gave it.
struct GivenSamples {
  std::string_view option;
  const Samples& samples;
};

/// The calibration data, then the evaluation data.
inline std::vector<GivenSamples> given_samples(const Sampled& stage) {
  std::vector<GivenSamples> given;
  for (const Samples& samples : stage.calibration) {
    given.push_back({"--data", samples});
  }
  for (const Samples& samples : stage.evaluation) {
    given.push_back({"--eval", samples});
  }
  return given;
}

/// "'calib.npy'", or "array 'x' of 'calib.npz'".
inline std::string source_text(const Feed& feed) {
  return (feed.array.empty() ? "" : "array " + in_quotes(feed.array) + " of ") + in_quotes(feed.file);
}

inline bool is_stored_as_integers(const Feed& feed) {
  return feed.stored_type.starts_with("int") || feed.stored_type.starts_with("uint");
}

}  // namespace tqlint
