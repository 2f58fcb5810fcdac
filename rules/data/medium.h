#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "dataset/dataset.h"
#include "quantize/ranges.h"

namespace tqlint {

/// What an input's samples seem to be, going by their shape.
struct Medium {
  enum class Kind : uint8_t {
    other,
    picture,  ///< Height and width, and an axis for 1, 3 or 4 channels.
    grid,     ///< Two axes: a series in time, a spectrogram, or a grey picture.
    sound,    ///< One long axis.
  };

  Kind kind = Kind::other;
  size_t channels = 1;
  std::vector<size_t> axes;  ///< Of the fed shape: those along which neighbours are alike in real data.
};

/// The feed must fit its input.
Medium medium_of(const Feed& feed);

/// The range of a float sample as its source holds it, before the feed's normalization.
Range stored_range(const Feed& feed, const Value& sample);

}  // namespace tqlint
