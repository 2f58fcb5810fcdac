#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/entry.h"

namespace tqlint {

/// How samples are prepared for the model. Calibration and evaluation share it.
struct Preprocessing {
  std::vector<Named<std::vector<float>>> mean;  ///< One value, or one for each channel.
  std::vector<Named<std::vector<float>>> deviation;
};

struct DataRequest {
  std::string option;  ///< "--data" or "--eval", for messages.
  std::vector<Named<std::string>> sources;
  Preprocessing preprocessing;
  std::optional<size_t> limit;  ///< Use at most this many samples, spread over the source.

  /// Names of the inputs that the caller feeds from an output. They need no data, and with any of them
  /// `limit` takes the first samples, since state needs an unbroken run.
  std::vector<std::string> carried;
};

}  // namespace tqlint
