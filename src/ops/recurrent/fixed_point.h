#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "target/rounding.h"

namespace tqlint {

/// The int8 LSTM sums a gate with 12 fraction bits. Layer norm gives it 10, and an activation 15.
inline constexpr int gate_fraction_bits = 12;
inline constexpr int norm_fraction_bits = 10;
inline constexpr int fraction_bits = 15;

/// The most integer bits that the int8 LSTM's tanh takes.
inline constexpr int max_tanh_integer_bits = 6;

/// A function from one 16-bit fixed-point number to another, worked out for every argument.
class Table16 {
 public:
  explicit Table16(int16_t (*function)(int16_t));

  int16_t operator()(int16_t x) const { return results_[static_cast<uint16_t>(x)]; }

 private:
  std::vector<int16_t> results_;
};

/// The int8 LSTM's functions: gemmlowp's in LiteRT, and the int16 kernels' in TFLite Micro. Results have no
/// integer bits; the logistic's argument has three. Each table is made when it is first asked for.
const Table16& logistic_table(KernelSet kernels);
const Table16& tanh_table(int integer_bits, KernelSet kernels);

template <class T>
T saturated(int64_t value) {
  return static_cast<T>(
      std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

}  // namespace tqlint
