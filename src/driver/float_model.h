#pragma once

#include <set>

#include "driver/job.h"
#include "driver/samples.h"
#include "lint/stages.h"

namespace tqlint {

/// The float model that is to be quantized, with its data, on which repairs are proved.
struct FloatModel {
  Model model;
  Edits edits;
  std::set<Place> float_tensors;  ///< Those that a repair keeps on the float side of a port.
  OpenedData data;
};

/// Extracts the subgraph that `--inputs` and `--outputs` name, opens the data and, with `--fix`, repairs.
FloatModel float_model_of(const Imported& imported, const Job& job);

/// As many as the data leaves room for.
Workers workers_for(const Request& request, const OpenedData& data);

}  // namespace tqlint
