#pragma once

#include <string>
#include <vector>

#include "quantize/config.h"

namespace tqlint {

/// Cheap operators at a float input or output that could stay on the float side of its conversion.
struct FloatEnd {
  std::string port;  ///< "input 'image'".
  bool is_join = false;
  std::vector<Place> operators;
};

/// For each float output, the concatenation that it is; then, at each float input and output, the
/// element-wise arithmetic with constants, such as a normalization or an offset.
std::vector<FloatEnd> float_ends(const Model& model, const Config& config);

}  // namespace tqlint
