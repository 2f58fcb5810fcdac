#pragma once

#include <memory>
#include <vector>

#include "dataset/dataset.h"
#include "dataset/stand_ins.h"
#include "rewrite/fix.h"

namespace tqlint {

/// As `open_dataset`, but images with their channels at the wrong end are transposed, and `fixes` says so.
std::shared_ptr<const Dataset> open_mended_dataset(const Model& model, const Entry& entry,
                                                   const DataRequest& request, const StandIns& stand_ins,
                                                   std::vector<Fix>& fixes);

}  // namespace tqlint
