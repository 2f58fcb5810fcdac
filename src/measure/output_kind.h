#pragma once

#include <string_view>

namespace tqlint {

/// What an output means to the application, which decides how it is scored.
enum class OutputKind {
  classes,     ///< The largest element of each row is the answer. In an integer output, each element is one.
  binary,      ///< Each element is a yes or a no.
  regression,  ///< Numbers in some unit.
  mask,        ///< A class for each pixel.
  detection,   ///< Boxes and their scores.
  embedding,   ///< Vectors that are compared by their direction.
  state,       ///< It is only fed back.
};

/// Other outputs are judged by their answers too, in which every sample counts alike.
inline bool is_judged_by_signal(OutputKind kind) {
  return kind == OutputKind::regression || kind == OutputKind::embedding;
}

std::string_view name_of(OutputKind kind);

}  // namespace tqlint
