#pragma once

#include <span>
#include <string>
#include <vector>

#include "board/player.h"
#include "ops/node.h"

namespace tqlint {

inline constexpr size_t self_test_samples = 4;

/// What one input is to be given, or one output is to give.
struct SelfTestPort {
  std::string label;
  Value samples;  ///< Along a first axis of their own.
  std::optional<Affine> affine;
  std::optional<double> tolerance;  ///< Of an output, in the units that it is stored in.
};

using SelfTest = std::vector<SelfTestPort>;

/// From the first samples of each entry. Throws Error if a port's values cannot be kept in an array.
SelfTest make_self_test(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                        Rounding rounding);

/// Throws Error unless the name ends in .npz or is a header's.
void check_self_test_name(const std::string& path);

/// The bytes of the file, in the format that its name asks for.
Bytes self_test_file(const SelfTest& test, const std::string& path);

}  // namespace tqlint
