#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dataset/storage.h"

namespace tqlint {

/// A sound file in any format that libsndfile reads. A frame is one number for each channel. Any thread may
/// read.
class Recording {
 public:
  /// Throws Error, naming `path`.
  Recording(Storage file, std::string path);

  size_t frames() const { return frames_; }
  size_t channels() const { return channels_; }
  size_t rate() const { return rate_; }

  /// The size of its numbers if they are integers, else 0.
  int pcm_bits() const { return pcm_bits_; }

  /// As many of these frames as there are, with integers scaled to -1..1.
  std::vector<float> read(size_t first, size_t count) const;

 private:
  Storage file_;
  std::string path_;
  std::optional<Storage> unpacked_;  ///< As float32, where the coding allows no exact seek.
  size_t frames_ = 0;
  size_t channels_ = 0;
  size_t rate_ = 0;
  int pcm_bits_ = 0;
};

}  // namespace tqlint
