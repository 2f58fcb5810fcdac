#pragma once

#include <optional>

#include "quantize/ranges.h"
#include "rewrite/channel_classes.h"
#include "rewrite/fix.h"
#include "rewrite/graph_view.h"

namespace tqlint {

/// Moves each channel's extremes out to those that inputs beyond the samples may reach.
void allow_for_unseen_inputs(const Subgraph& graph, std::span<ChannelStatistics> seen);

/// For each input channel of a layer, the sum of the squares of its weights.
std::vector<double> column_squares(std::span<const float> weights, size_t inputs);

/// The squared steps of int8 weights whose input channels take these factors, summed over outputs and taps.
double weight_step_squares(std::span<const float> weights, std::span<const float> factors, size_t outputs);

/// Whether the layer's bias can take out a number that is added to each input channel: no padding lacks it.
bool takes_input_offsets(const GraphView& view, const ScalableLayer& layer);

/// Whether its bias can add one to each output channel: no activation bends it.
bool takes_output_offsets(const GraphView& view, const ScalableLayer& layer);

/// What these shifts of a dense layer's input channels add to its outputs.
std::vector<float> offsets_made_by(std::span<const float> shifts, std::span<const float> weights);

/// Gives a float constant other values. Any scales that training left it were for the old ones, and go.
void set_values(Tensor& constant, std::vector<float> values);

/// Gives an empty range to each tensor that was added to the model and has none yet.
void extend_ranges(const Model& model, PerTensor<Range>& ranges);

/// For a layer whose input and output channels are multiplied by these factors.
std::vector<float> rescaled_weights(const ScalableLayer& layer, std::span<const float> weights,
                                    std::span<const float> inputs, std::span<const float> outputs);

/// Gives a layer a bias of its own, since layers may share one, with this much added.
void add_to_bias(const ScalableLayer& layer, std::vector<float> amounts, Subgraph& graph);

/// Changes its weights and its bias for such factors.
void rescale_layer(const ScalableLayer& layer, std::span<const float> inputs, std::span<const float> outputs,
                   Subgraph& graph);

/// Scales up the channels that would get few levels of their tensor's range, in the layers that write them,
/// and back down in those that read them; between two linear layers it centres them too. Operators and
/// tensors keep their indices. Returns nothing, and changes nothing, if there is little to gain. `ranges` are
/// brought up to date. The caller has yet to prove the result.
std::optional<Fix> equalize_channels(Model& model, PerTensor<ChannelStatistics> seen,
                                     PerTensor<Range>& ranges);

}  // namespace tqlint
