#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tqlint {

/// What a walk over every table of a model's flatbuffer finds.
struct Survey {
  std::vector<std::string> unknown_fields;  ///< Such as "field 7 of Conv2DOptions"; sorted, each once.
  size_t end = 0;                           ///< Just past the last byte that the flatbuffer refers to.
};

/// Verifies the flatbuffer that starts `file` and surveys it. Throws Error if it is damaged, or if it refers
/// to its own parts so often that reading it would take memory out of all proportion.
Survey verify_and_survey(const Bytes& file);

}  // namespace tqlint
