#include <algorithm>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/target/cpu_causes.h"
#include "target/fit.h"

namespace tqlint::edgetpu_not_quantized_rule {
namespace {

std::string help_for(const Prepared& stage) {
  if (!stage.deployed->layout) {
    return "Quantize the float model to int8 throughout:\n"
           "  tqlint FLOAT.tflite --data SAMPLES --target edgetpu -o INT8.tflite";
  }
  if (stage.config.scheme.activations == TensorType::INT16) {
    return "Leave out --activations int16.";
  }
  return "Keep every layer and the interface in 8 bits. A float32 input or output does no harm, but int16 "
         "does.";
}

std::vector<Finding> check(const Prepared& stage) {
  const std::vector<CpuCause> causes = cpu_causes(stage);
  const auto cause = std::ranges::find(causes, Limit::Kind::precision,
                                       [](const CpuCause& one) { return one.violation.limit->kind; });
  if (cause == causes.end()) {
    return {};
  }
  Finding finding = finding_about(stage, *cause);
  finding.help = help_for(stage);
  finding.message =
      fmt::format("{} does not map, because {}", culprits_text(stage, *cause), cause->violation.reason);
  if (stage.deployed->fit->obstacles.size() == operator_places(stage.deployed->fit->model).size()) {
    finding.severity = Severity::error;
    finding.detail = ". Nothing of the model would run on the Edge TPU";
    return {finding};
  }
  std::vector<Place> work = cause->operators;
  work.insert(work.end(), cause->followers.begin(), cause->followers.end());
  finding.detail = fmt::format(". Together with the operators after it, that leaves {} on the CPU",
                               work_share_text(stage, work));
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "edgetpu-not-quantized",
      .summary = "The Edge TPU compiler says that the model is not quantized",
      .page = {.detects = "Operators that the Edge TPU has, but that compute in float or int16, where it "
                          "takes only 8 bits. It is an error if nothing maps, and otherwise a warning.",
               .hurts =
                   "The compiler refuses the file, or succeeds with no operator mapped. The complaint about "
                   "a data type is harmless on the QUANTIZE and DEQUANTIZE of a float interface.",
               .example = "A 16x8 model, or one with a layer that the converter silently left in float.",
               .remedy = "Quantize to int8 throughout, and always read how many operators the compiler "
                         "mapped. See also `hybrid` and `op-not-quantizable`."},
      .messages = {"Model not quantized", "Operation is working on an unsupported data type"},
      .general_messages = {"Invalid model: <file> ... TPU|edgetpu"},
      .checks = {Check{check}},
      .targets = {Target::edgetpu},
  };
}

}  // namespace tqlint::edgetpu_not_quantized_rule
