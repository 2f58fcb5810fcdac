#pragma once

#include <cstddef>
#include <vector>

#include "dataset/sound/recording.h"

namespace tqlint {

/// How many frames the recording has at another rate, rounded up.
size_t frames_at(const Recording& recording, size_t rate);

/// As `Recording::read`, of the recording at that rate. Only the part that is asked for is resampled.
std::vector<float> read_at(const Recording& recording, size_t rate, size_t first, size_t count);

}  // namespace tqlint
