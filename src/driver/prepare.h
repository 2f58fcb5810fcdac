#pragma once

#include "driver/float_model.h"
#include "driver/job.h"
#include "lint/stages.h"

namespace tqlint {

/// Assigns the types, and drafts the quantized graph. Throws Error for a layer or a tensor that an option
/// names in vain.
Prepared prepare(const Imported& imported, const FloatModel& source, const Settings& settings);

/// For a user's file that is quantized already.
Prepared prepare_quantized(const Imported& imported, const Settings& settings);

/// For another quantizer's file. Throws Error unless it is made from the float model.
Prepared prepare_compared(const Imported& imported, const FloatModel& source, const ModelFile& compared);

}  // namespace tqlint
