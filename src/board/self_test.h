#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "board/simulator.h"
#include "normalization/moved.h"
#include "ops/node.h"

namespace tqlint {

inline constexpr size_t self_test_samples = 4;

/// What one input is to be given, or one output is to give.
struct SelfTestPort {
  std::string label;
  Value samples;  ///< Along a first axis of their own.
  std::optional<Affine> affine;
  double tolerance = 0;  ///< In the units that it is stored in.
  Side side = Side::inputs;
  /// Of an input of real numbers: the samples before they are normalized and stored.
  std::optional<Value> raw;

  /// Whether an output's tolerance is so wide that wrong answers may pass.
  bool is_loose() const;
};

struct SelfTest {
  std::vector<SelfTestPort> ports;
  std::vector<size_t> numbers;  ///< Of the first entry's samples, in the user's data.
};

/// From a few samples of each entry. Throws Error if a port's values cannot be kept in an array.
SelfTest make_self_test(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                        std::span<const MovedScaling> moved, Rounding rounding, const Workers& workers);

/// Throws Error unless the name ends in .npz or is a header's.
void check_self_test_name(const std::string& path);

/// Whether a zip archive is a self-test: no other names an array like its tolerances.
bool is_self_test_archive(const Bytes& file);

/// The bytes of the file, in the format that its name asks for.
Bytes self_test_file(const SelfTest& test, const std::string& path);

}  // namespace tqlint
