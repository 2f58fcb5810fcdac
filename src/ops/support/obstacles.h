#pragma once

#include <optional>
#include <string>

#include "model/model.h"

namespace tqlint {

/// The ObstacleRule of an operator whose integer form is for 16x8 alone.
inline std::optional<std::string> unless_int16(const Subgraph& /*graph*/, const Operator& /*op*/,
                                               TensorType activations) {
  if (activations == TensorType::INT16) {
    return std::nullopt;
  }
  return "LiteRT has a working kernel for it in 16 bits, but not in 8";
}

}  // namespace tqlint
