#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/quantized.h"
#include "ops/table.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/operators.h"

namespace tqlint::custom_op_rule {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view transposed_convolution = "Convolution2DTransposeBias";
constexpr std::array mediapipe_codes{
    transposed_convolution, "MaxPoolingWithArgmax2D"sv,    "MaxUnpooling2D"sv, "TransformTensorBilinear"sv,
    "TransformLandmarks"sv, "Landmarks2TransformMatrix"sv, "Resampler"sv};

std::string unresolved(const Operator& op) {
  return fmt::format("Encountered unresolved custom op: {}.", printable(op.custom_code));
}

Finding compiled(const Imported& stage, const Operator& op) {
  const bool is_vela = op.custom_code == "ethos-u";
  return {
      .severity = stage.wants_quantizing ? Severity::error : Severity::note,
      .message = fmt::format("this model is already compiled for {}, so its layers are hidden in '{}'{}",
                             is_vela ? "Ethos-U" : "the Edge TPU", op.custom_code,
                             stage.wants_quantizing ? " and cannot be quantized or measured" : ""),
      .help = fmt::format("It runs only with that device's driver. Give tqlint the float model, or the file "
                          "that went into {}.",
                          is_vela ? "vela" : "edgetpu_compiler"),
      .explains = {unresolved(op)},
  };
}

/// What holds for all the model's custom operators, and takes a walk over it to tell.
struct Common {
  bool is_obstacle = false;
  std::string remedy;
};

Common common_to(const Imported& stage) {
  return {float_is_an_obstacle(stage),
          worded_for(
              stage.model,
              {.general = "To remove it, write the step with builtin operators, or end the model before it.",
               .keras = "To remove it, write the step with builtin operators, or end the model before it. "
                        "The converter names the line of your code if you set:\n"
                        "  converter.allow_custom_ops = False"})};
}

Finding post_processing(const Imported& stage, const Common& common, const std::string& named) {
  Finding finding{
      .severity = Severity::note,
      .message = "the model decodes boxes and suppresses overlaps in float, as that has no int8 form",
      .detail = fmt::format(". It does so in {}", named),
      .help =
          "That is usual at the end of a detector, and cheap. It runs on the CPU, and on TFLite Micro once "
          "registered.",
  };
  if (common.is_obstacle) {
    finding.severity = stage.wants_quantizing ? Severity::error : Severity::warning;
    finding.advised = {{{"allow", "float"}, {"output-type", "float32"}}};
    finding.help += " To quantize the layers before it and keep its results in float, pass:\n  " +
                    flags_text(finding.advised.front());
  }
  return finding;
}

Finding without_integer_form(const Common& common, const Operator& op, const std::string& named) {
  const bool is_mediapipe = std::ranges::count(mediapipe_codes, op.custom_code) > 0;
  const bool has_kernel = definition_of(op).prepare != nullptr;
  Finding finding{
      .severity = common.is_obstacle ? Severity::error : Severity::warning,
      .message =
          fmt::format("{} is {}: the application has to register it, and {}", named,
                      is_mediapipe ? "one of MediaPipe's own operators" : "a custom operator",
                      has_kernel ? "it has no integer form" : "tqlint can neither run nor quantize it"),
      .explains = {unresolved(op)},
  };
  if (op.custom_code == transposed_convolution) {
    finding.help =
        "It is a transposed convolution with a bias, which a current converter writes as the "
        "builtin TRANSPOSE_CONV. ";
  }
  if (has_kernel && finding.severity == Severity::error) {
    finding.help += "If the target has floating point, pass --allow float to quantize all the other layers. ";
  }
  finding.help += common.remedy;
  return finding;
}

Finding finding_for(const Imported& stage, const Common& common, const std::vector<Place>& alike) {
  const Operator& op = stage.model.op(alike.front());
  if (is_compiled_operator(op)) {
    return compiled(stage, op);
  }
  const std::string text = operator_text(stage.model, alike.front()) + and_more(alike.size(), "operator");
  return op.custom_code == "TFLite_Detection_PostProcess" ? post_processing(stage, common, text)
                                                          : without_integer_form(common, op, text);
}

std::vector<Finding> check(const Imported& stage) {
  std::map<std::string_view, std::vector<Place>> by_code;
  for (const Place place : operator_places(stage.model)) {
    const Operator& op = stage.model.op(place);
    if (op.code == OpCode::CUSTOM && !op.custom_code.starts_with("Flex")) {
      by_code[op.custom_code].push_back(place);
    }
  }
  if (by_code.empty()) {
    return {};
  }
  const Common common = common_to(stage);
  std::vector<Finding> findings;
  for (const auto& [code, alike] : by_code) {
    Finding& finding = findings.emplace_back(finding_for(stage, common, alike));
    finding.location.op = alike.front();
    finding.covers = alike;
  }
  std::ranges::sort(findings, {}, [](const Finding& finding) { return finding.location.op; });
  if (!first_quantized_operator(stage.unpacked).exists()) {
    advise_extraction_of_each(stage.model, stage.unpacked, findings);
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "custom-op",
      .summary = "The model has a custom operator",
      .page =
          {.detects =
               "Custom operators, with one finding for each kind:\n"
               "\n"
               "- MediaPipe's or an unknown operator is an error. It is a warning with `--allow float`, or "
               "in a file that is already quantized.\n"
               "- TFLite_Detection_PostProcess is a warning, or an error with `--data`. It is a note with "
               "`--allow float`, or in a file that is already quantized.\n"
               "- A file that is compiled for the Edge TPU or Ethos-U is a note, or an error with `--data`.",
           .hurts = "The application has to register the operator. Calibration has to run it, and no "
                    "quantizer has an integer form for it.",
           .example = "MediaPipe's selfie segmentation ends in Convolution2DTransposeBias, and SSD "
                      "detectors in TFLite_Detection_PostProcess.",
           .remedy = "At the end of a model, keep it in float with `--allow float --output-type float32`. "
                     "Elsewhere, write the step with builtin operators. The converter writes one only with "
                     "`allow_custom_ops = True`, and TFLite_Detection_PostProcess needs all four of its "
                     "outputs named. `edgetpu-custom-op` is a compiled model, which runs only through the "
                     "Edge TPU's delegate, and `ethos-u` needs `AddEthosU()` and the NPU."},
      .messages = {"Quantization not yet supported for op: 'CUSTOM'.", "There are unresolved custom ops",
                   "Encountered unresolved custom op: <name>", "Didn't find custom op for name '<name>'",
                   "Failed to get registration from op code CUSTOM",
                   ("Here is a list of operators for which you will need custom implementations: "
                    "TFLite_Detection_PostProcess"),
                   "'tf.TFLite_Detection_PostProcess' op is neither a custom op nor a flex op",
                   "Some ops in the model are custom ops",
                   "Ops that need custom implementation (enabled via setting the -emit-custom-ops flag)",
                   "NumOutputs(node) != 4 ... TFLite_Detection_PostProcess",
                   "Failed to get registration from op code ethos-u",
                   "Model already compiled ... edgetpu|TPU",
                   "Converting unsupported operation: TFLite_Detection_PostProcess",
                   "Op type not registered 'TFLite_Detection_PostProcess'",
                   ("Node number 3 "
                    "(<name>Convolution2D*|Unpooling2D|Argmax2D|Mfcc|Spectrogram|Posenet|Landmarks<name>) "
                    "failed to prepare"),
                   "edgetpu-custom-op) failed to prepare"},
      .general_messages = {"The following operation(s) need TFLite custom op implementation(s)",
                           "TFLite_Detection_PostProcess) failed to prepare|invoke"},
      .superseded_by = {error_at_its_operators},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::custom_op_rule
