#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/entry.h"
#include "target/fit.h"

namespace tqlint {

/// A normalization that was moved out of the model, so that the application has to do it. The model takes
/// (x - mean) / deviation, and what it gives stands for y * deviation + mean.
struct FeatureScaling {
  Side side = Side::inputs;
  int subgraph = 0;
  size_t position = 0;      ///< Among the subgraph's inputs or outputs.
  std::vector<float> mean;  ///< One of each for every feature, along the last axis.
  std::vector<float> deviation;
  std::vector<std::string> features;  ///< Their names. Empty if the data has none.
};

/// The classes that an output scores, in its order.
struct ClassNames {
  int subgraph = 0;
  size_t position = 0;  ///< Among the subgraph's outputs.
  std::vector<std::string> names;
};

/// A model for firmware to link, with what the firmware must know about it.
struct EmbeddedModel {
  Bytes file;
  const Fit* fit = nullptr;  ///< For the arena and the resolver, where it has them.
  std::vector<FeatureScaling> scalings;
  std::vector<ClassNames> classes;
};

/// Whether `-o` with this name writes a C array.
bool is_c_array(const std::string& path);

/// The text of a header or a source file, as `path` is named, that holds the model as an aligned array.
std::string c_array_of(const EmbeddedModel& embedded, const std::string& path);

}  // namespace tqlint
