#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataset/conventions.h"
#include "model/entry.h"

namespace tqlint {

class Dataset;

/// How an image is brought to the size of the input.
enum class Resize : uint8_t { stretch, crop, letterbox };

/// In rows of a table or frames of audio. Each is at least 1 and fits an int.
struct WindowSize {
  size_t length = 1;
  size_t step = 1;
};

/// How samples are prepared for the model. Calibration and evaluation share it.
struct Preprocessing {
  std::vector<Named<std::vector<float>>> mean;  ///< One value, or one for each channel.
  std::vector<Named<std::vector<float>>> deviation;
  std::vector<Named<Preset>> preset;  ///< `mean` and `deviation` override its own.
  bool bgr = false;                   ///< Whether the model takes BGR where the data is RGB.
  Resize resize = Resize::stretch;

  std::vector<std::string> columns;  ///< Of a table: names, numbers from 1, or FIRST..LAST.
  std::string label;                 ///< The column of a table that holds labels.
  std::optional<WindowSize> window;  ///< Nothing for adjoining windows of the input's length.

  size_t sample_rate = 0;  ///< In Hz, that sound is brought to. 0 leaves it to the model's metadata.
  std::vector<std::string> classes;  ///< The model's, in its order. May be empty.
};

struct DataRequest {
  std::string option;  ///< "--data" or "--eval", for messages.
  std::vector<Named<std::string>> sources;
  Preprocessing preprocessing;
  std::optional<size_t> limit;  ///< Use at most this many samples, spread over the source.

  /// Names of the inputs that the caller feeds from an output. They need no data, and with any of them
  /// `limit` takes the first samples, since state needs an unbroken run.
  std::vector<std::string> carried;

  /// For `--eval`: the same entry's `--data`, whose columns, classes and sample rate it must share. May be
  /// null.
  const Dataset* calibration = nullptr;
};

}  // namespace tqlint
