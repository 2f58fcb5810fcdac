#include "rules/support/operators.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "lint/context.h"
#include "model/quantized.h"
#include "ops/support/flex_attributes.h"
#include "ops/table.h"

namespace tqlint {

std::vector<Place> operators_where(const Model& model,
                                   const std::function<bool(const Subgraph&, const Operator&)>& test) {
  std::vector<Place> places = operator_places(model);
  std::erase_if(places, [&](Place place) { return !test(model.subgraphs[place.subgraph], model.op(place)); });
  return places;
}

std::vector<std::string> kinds_of(const Model& model, std::span<const Place> operators) {
  std::vector<std::string> names;
  std::set<std::string> met;
  for (const Place place : operators) {
    const std::string name = printable(name_of(model.op(place)));
    if (met.insert(name).second) {
      names.push_back(name);
    }
  }
  return names;
}

std::string operator_text(const Model& model, Place op) {
  const std::string name = printable(name_of(model.op(op)));
  const std::string layer = quoted_layer(model, op);
  return layer == in_quotes("") ? "the " + name : fmt::format("the {} of {}", name, layer);
}

std::string and_more(size_t count, std::string_view noun) {
  return count > 1 ? fmt::format(" (and {})", counted(count - 1, fmt::format("more {}", noun))) : "";
}

std::vector<Finding> those_found(std::initializer_list<std::optional<Finding>> results) {
  std::vector<Finding> findings;
  for (const std::optional<Finding>& result : results) {
    if (result) {
      findings.push_back(*result);
    }
  }
  return findings;
}

Check<Prepared> compared_check(std::optional<Finding> (*find)(const Model&, Target)) {
  return {[find](const Prepared& stage) {
    const bool is_compared = stage.deployed->kind == DeployedModel::Kind::compared;
    std::optional<Finding> finding =
        is_compared ? find(stage.deployed->model, stage.config.device.target) : std::nullopt;
    if (finding) {
      finding->location = {};
      finding->covers = {};
    }
    return those_found({finding});
  }};
}

bool is_random(const Operator& op) {
  const std::string& custom = op.custom_code;
  return is_a(op, Category::random) || custom.starts_with("FlexRandom") ||
         custom.starts_with("FlexStatelessRandom") || custom.ends_with("TruncatedNormal") ||
         custom == "FlexRngReadAndSkip" || custom == "FlexMultinomial";
}

bool is_batch_norm(const Operator& op) {
  if (!op.custom_code.starts_with("FlexFusedBatchNorm")) {
    return false;
  }
  // The converter also leaves one in inference mode to Flex, if it is in float16.
  const FlexAttributes attributes = has_flex_node(op) ? flex_attributes(op) : FlexAttributes();
  return !attributes.contains("is_training") || attributes.at("is_training").integer != 0;
}

bool float_is_an_obstacle(const Imported& stage) {
  return !stage.config.allows(Allowance::float32) && !stage.config.scheme.is_dynamic() &&
         !first_quantized_operator(stage.unpacked).exists();
}

bool is_compiled_operator(const Operator& op) {
  return op.custom_code == "edgetpu-custom-op" || op.custom_code == "ethos-u";
}

std::optional<Affine> affine_in(const Tensor& tensor) {
  const Quantization& stored = tensor.quantization;
  if (!tensor.is_quantized() || stored.scales.size() != 1 || stored.zero_points.size() != 1) {
    return std::nullopt;
  }
  return Affine{stored.scales.front(), static_cast<int32_t>(stored.zero_points.front())};
}

std::string affine_text(Affine affine) {
  return fmt::format("scale {:g} and zero point {}", affine.scale, affine.zero_point);
}

}  // namespace tqlint
