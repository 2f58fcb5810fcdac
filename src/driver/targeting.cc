#include "driver/targeting.h"

#include <algorithm>

#include "model/origins.h"
#include "model/read.h"
#include "model/write.h"
#include "ops/table.h"
#include "options/products.h"
#include "quantize/assign.h"
#include "rewrite/avoid_traps.h"
#include "target/targets.h"

namespace tqlint {
namespace {

bool runtime_has(const Config& config, const OpDefinition& definition) {
  const QuantizationTraits& traits = definition.quantization;
  const bool is_wide = config.scheme.activations == TensorType::INT16;
  const Release since = std::max(is_wide ? traits.int16_since : traits.int8_since,
                                 first_release(definition.code, 1).value_or(Release{}));
  return (traits.int16 || !is_wide) && since <= config.runtime;
}

DeployedModel without_traps(Quantized quantized, const Prepared& stage,
                            const std::set<std::string>& ignored_rules) {
  Rewritten rewritten =
      avoid_traps(std::move(quantized.model), stage.prepared, stage.config.device, ignored_rules);
  DeployedModel deployed;
  deployed.partners = PerTensor<int>(rewritten.model, absent);
  for (const Place place : tensor_places(rewritten.model)) {
    if (const int source = rewritten.sources[place]; source != absent) {
      deployed.partners[place] = quantized.partners[{place.subgraph, source}];
    }
  }
  deployed.model = std::move(rewritten.model);
  deployed.avoided_traps = std::move(rewritten.avoided);
  deployed.pins_batch = rewritten.pins_batch;
  return deployed;
}

std::shared_ptr<const DeployedModel> with_fit(DeployedModel deployed, const Device& device) {
  if (const auto fit = traits_of(device).fit) {
    deployed.fit = fit(deployed.model, device);
  }
  return std::make_shared<const DeployedModel>(std::move(deployed));
}

}  // namespace

Config config_of(const Settings& settings) {
  Config config = settings.config;
  const TargetTraits& target = traits_of(config.device);
  config.scheme.weights.granularity = settings.per_tensor.value_or(
      target.per_tensor_dense ? Granularity::per_tensor_if_dense : config.scheme.weights.granularity);
  config.runtime = std::min(config.runtime, target.newest_release.value_or(config.runtime));
  return config;
}

std::shared_ptr<const DeployedModel> draft_of(const Prepared& stage,
                                              const std::set<std::string>& ignored_rules) {
  Layout layout = assign(stage.prepared, stage.config);
  DeployedModel deployed =
      without_traps({layout.draft, PerTensor<int>(layout.draft, absent)}, stage, ignored_rules);
  deployed.layout = std::move(layout);
  return with_fit(std::move(deployed), stage.config.device);
}

std::shared_ptr<const DeployedModel> file_of(const Optimized& stage,
                                             const std::set<std::string>& ignored_rules) {
  DeployedModel deployed =
      without_traps(quantize_tuned(stage.layout(), stage.ranges, stage.tuning, stage.workers.threads), stage,
                    ignored_rules);
  deployed.kind = DeployedModel::Kind::written;
  deployed.layout = stage.layout();
  // Every figure is to come from the very bytes that are written, so the model is read back from them.
  deployed.file = write_model(marked_as(Product::quantized, deployed.model));
  deployed.model = with_origins_of(deployed.model, read_model(deployed.file, "the quantized model"));
  return with_fit(std::move(deployed), stage.config.device);
}

std::shared_ptr<const DeployedModel> deployed_model_of(Quantized quantized, DeployedModel::Kind kind,
                                                       const Bytes& file, const Device& device) {
  return with_fit({std::move(quantized), kind, file}, device);
}

std::vector<OpCode> unwanted_operators(const Config& config) {
  std::vector<OpCode> unwanted;
  for (const OpDefinition& definition : all_definitions()) {
    if (!device_has(config.device, definition.code, config.scheme.activations) ||
        !runtime_has(config, definition)) {
      unwanted.push_back(definition.code);
    }
  }
  return unwanted;
}

std::vector<OpCode> operators_lacking_int16(Config config) {
  const bool uses_int16 = config.scheme.activations == TensorType::INT16 || config.allows(Allowance::int16);
  if (!uses_int16 || config.allows(Allowance::float32) || config.allows(Allowance::dynamic)) {
    return {};
  }
  config.scheme.activations = TensorType::INT16;
  return unwanted_operators(config);
}

}  // namespace tqlint
