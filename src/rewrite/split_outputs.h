#pragma once

#include <vector>

#include "rewrite/channel_statistics.h"
#include "rewrite/fix.h"

namespace tqlint {

/// Makes each output that is a concatenation of unlike ranges into one output for each part, in its place and
/// with `_0`, `_1` and so on after its name. Reshapes and transposes behind the concatenation go with it.
std::vector<Fix> split_outputs(Model& model, const PerTensor<ChannelStatistics>& seen);

}  // namespace tqlint
