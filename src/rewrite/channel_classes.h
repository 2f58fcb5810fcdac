#pragma once

#include <span>
#include <vector>

#include "rewrite/channel_statistics.h"

namespace tqlint {

/// A layer whose constant weights, which nothing else reads, can take up a factor on each input channel and
/// each output channel. They are stored as [outputs, taps, inputs], or as [taps, channels] if depthwise.
struct ScalableLayer {
  int op = absent;
  int data = absent;  ///< These four are tensors; the bias may be `absent`.
  int weights = absent;
  int bias = absent;
  int output = absent;
  bool is_depthwise = false;
};

/// The channels of a subgraph's float tensors, in classes that can each be multiplied by a positive factor
/// without changing the subgraph's function, once the layers that write and read them make up for it.
struct ChannelClasses {
  std::vector<std::vector<int>> of_tensor;  ///< For each tensor, the class of each channel.
  std::vector<float> limits;  ///< The largest factor that each class can take; 1 where it can take none.
  std::vector<ScalableLayer> layers;
};

/// `seen` is of the subgraph's tensors. Only the highest value of each channel is read.
ChannelClasses channel_classes(const Subgraph& graph, std::span<const ChannelStatistics> seen);

}  // namespace tqlint
