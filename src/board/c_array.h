#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/entry.h"
#include "normalization/moved_scaling.h"
#include "target/fit.h"

namespace tqlint {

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
  std::vector<MovedScaling> scalings;
  std::vector<ClassNames> classes;
};

/// Whether `-o` with this name writes a C array.
bool is_c_array(const std::string& path);

/// The text of a header or a source file, as `path` is named, that holds the model as an aligned array.
std::string c_array_of(const EmbeddedModel& embedded, const std::string& path);

}  // namespace tqlint
