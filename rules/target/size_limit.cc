#include <fmt/format.h>

#include "base/text.h"
#include "lint/rule.h"
#include "model/quantized.h"
#include "model/write.h"

namespace tqlint {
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
      constants += (element_count(tensor.shape) * element_size(tensor.type)) + buffer_overhead;
      tensor.data = {};
    }
  }
  bare.unknown_fields.clear();
  return constants + write_model(bare).size();
}

std::vector<Finding> check(const Subject& subject) {
  const std::optional<size_t> limit = subject.recipe.device.max_file_bytes;
  if (!limit) {
    return {};
  }
  size_t bytes =
      first_quantized_operator(subject.model).exists() ? subject.model_bytes : subject.quantized_bytes;
  const bool is_estimate = bytes == 0 && !subject.layout.draft.subgraphs.empty();
  if (is_estimate) {
    bytes = estimated_file_bytes(subject.layout);
  }
  if (bytes <= *limit) {
    return {};
  }
  const bool is_certain =
      !is_estimate || static_cast<double>(bytes - *limit) > estimate_doubt * static_cast<double>(*limit);
  return {{.severity = is_certain ? Severity::error : Severity::warning,
           .message = fmt::format("the quantized file {} {}, and --max-size allows {}",
                                  is_estimate ? "will take about" : "takes", counted(bytes, "byte"),
                                  counted(*limit, "byte")),
           .help =
               "Weights take a byte each, or four in a layer that stays in float. Make the widest layers "
               "narrower. A scale for each channel takes 24 bytes with its bias's; --per-tensor all saves "
               "those, at some cost in accuracy."}};
}

}  // namespace

Rule size_limit_rule() {
  return {
      .id = "size-limit",
      .summary = "The quantized file is larger than the flash that it may take",
      .stage = Stage::gate,
      .page = {.detects = "A quantized file that is larger than `--max-size`. With no data the size is "
                          "estimated, and an excess of under 5% is a warning.",
               .hurts = "The firmware does not link, or no longer leaves room for an update.",
               .example = "A Flatten before a Dense layer, which gives it a weight for every pixel and unit.",
               .remedy = "Make the widest layers narrower, pool before a dense layer, and leave no layer in "
                         "float."},
      .messages = {"region `<name>' overflowed by N bytes"},
      .command = "tqlint MODEL.tflite --max-size 1M",
      .check = check,
  };
}

}  // namespace tqlint
