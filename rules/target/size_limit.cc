#include <cmath>

#include <fmt/format.h>

#include "base/text.h"
#include "lint/rule.h"
#include "model/width.h"
#include "model/write.h"

namespace tqlint::size_limit_rule {
namespace {

/// Within this share of the limit, an estimate cannot tell.
constexpr double estimate_doubt = 0.05;

/// Of a draft, whose constants have their new types but still their float values.
size_t estimated_file_bytes(const Layout& layout) {
  constexpr size_t buffer_overhead = 24;
  Model bare = layout.draft;
  size_t constants = 0;
  for (const Place place : tensor_places(bare)) {
    Tensor& tensor = bare.tensor(place);
    if (tensor.is_constant() && layout.slots[place].role != Slot::Role::unchanged) {
      constants += (element_count(tensor.shape) * element_bits(tensor.type) / 8) + buffer_overhead;
      tensor.data = {};
    }
  }
  bare.unknown_fields.clear();
  return constants + write_model(bare).size();
}

std::string_view lacks_size(const Finished& stage) {
  if (!stage.config.device.max_file_bytes) {
    return "there is no --max-size";
  }
  if (!stage.prepared) {
    return "there is no quantized model to take the size of";
  }
  const DeployedModel& deployed = *stage.prepared->deployed;
  if (deployed.kind != DeployedModel::Kind::draft) {
    return "";
  }
  const auto limit = static_cast<double>(*stage.config.device.max_file_bytes);
  return std::abs(static_cast<double>(estimated_file_bytes(*deployed.layout)) - limit) >
                 estimate_doubt * limit
             ? ""
             : "the size is only estimated until the model is quantized, and lies too near the limit to "
               "tell; pass "
               "--data";
}

std::vector<Finding> check(const Finished& stage) {
  if (!lacks_size(stage).empty()) {
    return {};
  }
  const std::optional<size_t> limit = stage.config.device.max_file_bytes;
  const DeployedModel& deployed = *stage.prepared->deployed;
  const bool is_estimate = deployed.kind == DeployedModel::Kind::draft;
  const size_t bytes = is_estimate ? estimated_file_bytes(*deployed.layout) : deployed.file.size();
  if (bytes <= *limit) {
    return {};
  }
  return {{.message = fmt::format("the quantized file {} {}, and --max-size allows {}",
                                  is_estimate ? "will take about" : "takes", counted(bytes, "byte"),
                                  counted(*limit, "byte")),
           .help = "With --data, --allow int4 stores some weights in 4 bits, if the target has kernels for "
                   "that. --per-tensor all saves 24 bytes for each channel, at some cost in accuracy. "
                   "Otherwise make the widest layers narrower, and keep no layer in float.",
           .advised = {{{"allow", "int4"}}, {{"fix"}, {"allow", "int4"}}},
           .limits = {{"max-size", *limit}}}};
}

}  // namespace

Rule rule() {
  return {
      .id = "size-limit",
      .summary = "The quantized file is larger than the flash that it may take",
      .page = {.detects = "A quantized file that is larger than `--max-size`. With no data the size is "
                          "estimated, which cannot tell within 5% of the limit.",
               .hurts = "The firmware does not link, or no longer leaves room for an update.",
               .example = "A Flatten before a Dense layer, which gives it a weight for every pixel and unit.",
               .remedy =
                   "Pass `--allow int4` with `--data`, if the target has 4-bit kernels. Otherwise make the "
                   "widest layers narrower, pool before a dense layer, and keep no layer in float."},
      .messages = {"region `<name>' overflowed by 100 bytes ... model|tflite|tensorflow"},
      .general_messages = {"region `FLASH|rom' overflowed by 100 bytes",
                           "Sketch too big ... model|tflite|tensorflow"},
      .command = {"MODEL.tflite", {{"max-size", "1M"}}},
      .checks = {Check{check, lacks_size}},
  };
}

}  // namespace tqlint::size_limit_rule
