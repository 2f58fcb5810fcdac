#pragma once

#include <optional>

#include "quantize/ranges.h"
#include "rewrite/channel_statistics.h"
#include "rewrite/fix.h"

namespace tqlint {

/// Scales up the channels that would get few levels of their tensor's range, in the layers that write them,
/// and back down in those that read them; between two linear layers it centres them too. Operators and
/// tensors keep their indices. Returns nothing, and changes nothing, if there is little to gain. `ranges` are
/// brought up to date. The caller has yet to prove the result.
std::optional<Fix> equalize_channels(Model& model, PerTensor<ChannelStatistics> seen,
                                     PerTensor<Range>& ranges);

}  // namespace tqlint
