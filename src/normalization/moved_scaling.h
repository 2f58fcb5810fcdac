#pragma once

#include <string>
#include <vector>

#include "model/entry.h"

namespace tqlint {

/// The model takes (x - mean) / deviation for each feature of an input, and gives the same for an output.
struct Standardization {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<std::string> features;  ///< Their names, where the data has a header.
};

/// A normalization that is left to the application.
struct MovedScaling {
  Side side = Side::inputs;
  std::string port;
  Standardization constants;
};

}  // namespace tqlint
