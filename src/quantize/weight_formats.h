#pragma once

#include <optional>
#include <string>

#include "ops/traits.h"
#include "quantize/config.h"

// Which formats an operator's weights can take, and what they cost. The operators are those of the float
// model.
namespace tqlint {

/// The operator as a dynamic scheme writes it, with only those weights that such a scheme makes integers.
DynamicForm dynamic_form_of(const Subgraph& graph, const Operator& op);

/// Why no kernel takes the operator's weights as a dynamic or 4-bit scheme has them. Under a dynamic scheme
/// they are then stored in 8 bits, and a DEQUANTIZE gives them to the float kernel.
std::optional<std::string> weights_obstacle(const Subgraph& graph, const Operator& op, Scheme scheme,
                                            const Config& config);

/// The axis along which weights get a scale for each channel or block, or `absent` if they get one in all.
int scale_axis(const Tensor& weights, const WeightsInput& use, WeightFormat format);

/// What a format comes to for the operator's weights, by their shape. With no weights it is int8 with one
/// scale, whatever was asked for.
WeightFormat stored_format(const Subgraph& graph, const Operator& op, WeightFormat format);

/// Whether the weights have this axis, and few enough channels to make a scale and a bias for each.
bool has_channels(const Tensor& weights, int axis);

/// What an operator's float constants and their scales take in the file. The scheme is one that
/// `choose_precisions` gave it.
size_t weight_bytes(const Subgraph& graph, const Operator& op, Scheme scheme);

}  // namespace tqlint
