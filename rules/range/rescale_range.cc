#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.h"
#include "lint/context.h"
#include "model/origins.h"
#include "ops/table.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::rescale_range_rule {
namespace {

constexpr double xnnpack_limit = 256;

/// A factor from an operator's inputs to its output, and the least that LiteRT refuses.
struct Rescaling {
  double factor = 0;
  double limit = 1;
  bool aborts = false;  ///< In the builtin kernel. Otherwise it is XNNPACK that refuses.
};

double largest_scale(const Subgraph& graph, int tensor) {
  const bool has_scale = tensor != absent && graph.tensors[tensor].is_quantized();
  return has_scale ? std::ranges::max(graph.tensors[tensor].quantization.scales) : 0;
}

Rescaling rescaling_of(const Subgraph& graph, const Operator& op) {
  const double output = op.outputs.empty() ? 0 : largest_scale(graph, op.outputs.front());
  if (output <= 0) {
    return {};
  }
  const auto scale_at = [&](int position) { return largest_scale(graph, op.input(position)); };
  const bool is_8_bit = element_size(graph.tensors[op.outputs.front()].type) == 1;
  const double larger = std::max(scale_at(0), scale_at(1));
  const Headroom& headroom = definition_of(op).quantization.headroom;
  if (const int bits = is_8_bit ? headroom.of_8_bits : headroom.of_16_bits; bits > 0) {
    const int power = headroom.is_squared ? 2 : 1;
    return {std::pow(larger, power) / output, std::exp2(power * (bits - 1)), true};
  }
  const std::vector<WeightsInput>& uses = definition_of(op).quantization.weights;
  if (!is_8_bit || (uses.size() != 1 && !is_a(op, Category::product))) {
    return {};
  }
  // XNNPACK takes a product with a constant for a dense layer, and leaves computed weights alone.
  const WeightsInput use = uses.empty() ? WeightsInput{.weights = 1} : uses.front();
  const int weights = op.input(use.weights);
  if (weights != absent && graph.tensors[weights].is_constant()) {
    return {scale_at(use.data) * scale_at(use.weights) / output, xnnpack_limit};
  }
  return {};
}

Finding describe(const Prepared& stage, Place place, Rescaling rescaling, size_t count) {
  const Model& model = stage.deployed->model;
  const Operator& op = model.op(place);
  Finding finding{
      .message = fmt::format("the {} of {}{} has an output scale of {:.3g}, which is too small for its input "
                             "scales",
                             name_of(op), quoted_layer(model, place), and_more(count, "layer"),
                             largest_scale(model.subgraphs[place.subgraph], op.outputs.front())),
      .detail =
          fmt::format(". The requantization factor is {:.3g}, and at {:.0f} or more {}", rescaling.factor,
                      rescaling.limit,
                      rescaling.aborts ? "LiteRT's kernel aborts"
                                       : "XNNPACK, LiteRT's default delegate, refuses to load the model"),
      .help =
          "Calibrate on data that activates this layer. If no data does, the layer is dead or untrained, so "
          "remove it.",
      .location = {.op = op.origin},
  };
  if (!rescaling.aborts) {
    finding.explains = {"failed to create XNNPACK runtime"};
  }
  return finding;
}

std::optional<Finding> refused_scales(const Prepared& stage) {
  const Model& model = stage.deployed->model;
  const auto rescaling_at = [&](Place place) {
    return rescaling_of(model.subgraphs[place.subgraph], model.op(place));
  };
  std::vector<Place> refused = operator_places(model);
  const bool has_xnnpack = traits_of(stage.config.device).has_xnnpack;
  std::erase_if(refused, [&](Place place) {
    const Rescaling rescaling = rescaling_at(place);
    return rescaling.factor < rescaling.limit || (!rescaling.aborts && !has_xnnpack);
  });
  if (refused.empty()) {
    return std::nullopt;
  }
  Finding finding = describe(stage, refused.front(), rescaling_at(refused.front()), refused.size());
  finding.covers = origins_of(model, refused);
  return finding;
}

bool sum_wraps(const Subgraph& graph, const Operator& op) {
  return definition_of(op).quantization.headroom.wraps(rescaling_of(graph, op).factor) &&
         element_size(graph.tensors[op.outputs.front()].type) == 1;
}

std::optional<Finding> wrapped_sums(const Prepared& stage) {
  const Model& model = stage.deployed->model;
  const std::vector<Place> sums = operators_where(model, sum_wraps);
  if (sums.empty() || !traits_of(stage.config.device).has_xnnpack) {
    return std::nullopt;
  }
  const Operator& op = model.op(sums.front());
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format(
          "the ADD of {}{} has an input scale {:.0f} times its output's, so in "
          "LiteRT's default kernel a sum far outside the output's range can wrap around and change its sign",
          quoted_layer(model, sums.front()), and_more(sums.size(), "layer"),
          rescaling_of(model.subgraphs[sums.front().subgraph], op).factor),
      .help =
          "Make the large input smaller, as by masking with -30 in place of -10000, or keep the "
          "layer in float.",
      .location = {.op = op.origin},
      .covers = origins_of(model, sums)};
}

std::vector<Finding> check_scales(const Prepared& stage) {
  return those_found({refused_scales(stage), wrapped_sums(stage)});
}

std::vector<Finding> check_linted(const Prepared& stage) {
  return stage.deployed->kind == DeployedModel::Kind::linted ? check_scales(stage) : std::vector<Finding>();
}

std::vector<Finding> check_quantized(const Measured& stage) {
  return check_scales(stage);
}

}  // namespace

Rule rule() {
  return {
      .id = "rescale-range",
      .summary = "A layer's output is so small that LiteRT refuses its scale",
      .page =
          {.detects =
               "An operator whose input scales are so much larger than its output scale that LiteRT fails. "
               "The limits are:\n"
               "\n"
               "- In an 8-bit convolution, transposed convolution, dense layer or product with constant "
               "weights under XNNPACK, the input scale times the weight scale must be under 256 times the "
               "output scale.\n"
               "- In ADD, an input scale must be under 2^19 times the output scale, or 2^14 times in int16. "
               "From 256 times, an 8-bit sum can wrap around. That is a warning, and any measurement "
               "includes the wrapped sums. tqlint keeps the scales that it chooses under that.\n"
               "- In SQUARED_DIFFERENCE, the square of an input scale must be under 2^12 times the output "
               "scale.",
           .hurts = "The file does not load, or the program aborts with no message. TensorFlow causes this "
                    "when it gives a tensor that was always zero a scale near 8e-9. tqlint's own files have "
                    "it only where a tensor is tiny but not zero.",
           .example = "A ReLU layer that the calibration data never activates.",
           .remedy = "Use data that exercises the layer, or remove the dead branch."},
      .messages = {"failed to create XNNPACK runtime", "unsupported scale value",
                   "unsupported input-to-output scale", "is too narrow and it might cause overflow",
                   "input_product_scale < output_scale", "input_product_scale >= 0 was not true.",
                   "real_multiplier < 1.0 was not true",
                   "Overall scale (of the input weights/ output) should be in range",
                   "RUY_CHECK_LE condition not satisfied: [ shift <= 7 ]",
                   "Quantized tensors must have non-zero scales", "unsupported requantization scale"},
      .superseded_by = anywhere({"pad-constant"}),
      .checks = {Check{check_quantized}, Check{check_linted}},
  };
}

}  // namespace tqlint::rescale_range_rule
