#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lint/finding.h"
#include "lint/stages.h"

namespace tqlint {

/// Neighbouring operators of the prepared model that fall back to the same type.
struct Island {
  TensorType type = TensorType::FLOAT32;
  std::vector<Place> operators;
};

/// Islands of the same operators, which have one cause, such as one activation function in every block.
using Islands = std::vector<Island>;

/// The islands among the operators that `belongs` picks. The stage must have a layout.
std::vector<Islands> find_islands(const Prepared& stage, const std::function<bool(Place)>& belongs);

/// For each operator of the prepared model, whether it falls back only because the activations are int16.
std::function<bool(Place)> lacks_only_int16(const Prepared& stage);

/// The finding for one cause, with help that starts with `advice` and ends with how to allow the fallback.
Finding island_finding(const Prepared& stage, const Islands& alike, std::string advice);

/// For a file that was quantized elsewhere: the operators of this type that LiteRT computes wrongly, which
/// tqlint's measurements would not show.
std::vector<Finding> wrong_kernels(const Prepared& stage, TensorType type);

/// Adds the flags that leave out the findings' operators at an end of the model: once, if the same flags
/// serve them all. If they can, the flags also leave out whatever else fails on the target.
void advise_extraction(const Prepared& stage, std::vector<Finding>& findings);

}  // namespace tqlint
