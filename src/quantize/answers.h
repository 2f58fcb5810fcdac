#pragma once

#include <vector>

#include "model/value.h"

namespace tqlint {

/// Of a copy, with its allocations.
inline size_t bytes_to_keep(const Value& value) {
  return (value.count() * element_size(value.type)) + (4 * sizeof(Value));
}

/// The outputs of the float model for the first samples of one entry: as many as there is room for.
struct Answers {
  size_t room = size_t{64} << 20U;  ///< In bytes.
  std::vector<std::vector<Value>> samples;

  /// The values must own their elements.
  void add(size_t sample, const std::vector<Value>& outputs) {
    size_t bytes = 0;
    for (const Value& output : outputs) {
      bytes += bytes_to_keep(output);
    }
    if (sample == samples.size() && bytes <= room) {
      samples.push_back(outputs);
      room -= bytes;
    }
  }
};

}  // namespace tqlint
