#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "ops/table.h"
#include "rewrite/recurrent_loop.h"
#include "rewrite/widen_floats.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"

namespace tqlint::flex_op_rule {
namespace {

constexpr std::string_view delegate_failure =
    "Select TensorFlow op(s), included in the given model, is(are) not supported by this interpreter.";

struct Rewrite {
  std::array<std::string_view, 2> codes;
  std::string_view advice;
};

constexpr std::array<Rewrite, 5> rewrites{{
    {{"FlexErf"}, "Erf usually comes from a hand-written GELU that the converter did not recognize. "},
    {{"FlexExtractImagePatches"}, "Patches can be cut by a convolution whose stride is its kernel size. "},
    {{"FlexConv2D"}, "The builtin convolution needs float32, channels last and a known number of channels. "},
    {{"FlexMaxPool3D", "FlexAvgPool3D"}, "Pool over space and then over time, with a reshape before each. "},
    {{"FlexCropAndResize"}, "A fixed crop can be a slice and a resize. "},
}};

bool computes_in_float(const Model& model, Place place) {
  const auto is_float = [&](int tensor) {
    return tensor != absent && model.tensor({place.subgraph, tensor}).type == TensorType::FLOAT32;
  };
  return half_type(model.subgraphs[place.subgraph], model.op(place)) ||
         std::ranges::any_of(model.op(place).inputs, is_float) ||
         std::ranges::any_of(model.op(place).outputs, is_float);
}

std::string remedy(const Model& model, const std::vector<std::string>& kinds) {
  std::string help;
  for (const Rewrite& rewrite : rewrites) {
    if (std::ranges::find_first_of(kinds, rewrite.codes) != kinds.end()) {
      help += rewrite.advice;
    }
  }
  return help +
         worded_for(model,
                    {.general = "Write the step with builtin operators, or move it into the application.",
                     .keras = "Write the step with builtin operators, or move it into the application. This "
                              "setting makes the converter name each line of your code that needs it:\n"
                              "  converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]",
                     .onnx2tf = "Move the step into the application, or have onnx2tf replace it with builtin "
                                "operators where it can:\n"
                                "  onnx2tf -i model.onnx -rtpo Erf GeLU"});
}

Finding finding_for(const Imported& stage, const std::vector<Place>& found) {
  const Model& model = stage.model;
  const std::vector<std::string> kinds = kinds_of(model, found);
  const bool has_float =
      std::ranges::any_of(found, [&](Place place) { return computes_in_float(model, place); });
  const bool has_kernels = std::ranges::all_of(
      found, [&](Place place) { return definition_of(model.op(place)).prepare != nullptr; });
  return {
      .severity = has_float && float_is_an_obstacle(stage) ? Severity::error : Severity::warning,
      .message =
          fmt::format("{}{} is an operator of full TensorFlow, which {}runs only with the Flex delegate",
                      operator_text(model, found.front()), and_more(found.size(), "operator"),
                      has_float ? "stays in float and " : ""),
      .detail = (kinds.size() > 1 ? ". The kinds are " + listed_briefly(kinds) : "") +
                (has_kernels ? "" : ". tqlint cannot run it on data either"),
      .help = remedy(model, kinds),
      .explains = {std::string(delegate_failure)},
      .location = {.op = found.front()},
      .covers = found,
  };
}

/// Those that serve a loop or training have causes of their own, and so findings of their own.
std::vector<Finding> check(const Imported& stage) {
  std::map<std::pair<bool, bool>, std::vector<Place>> groups;
  for (const Place place : operator_places(stage.model)) {
    if (const Operator& op = stage.model.op(place); op.custom_code.starts_with("Flex")) {
      groups[{is_list_operator(op), is_random(op) || is_batch_norm(op)}].push_back(place);
    }
  }
  std::vector<Finding> findings;
  for (const auto& [kind, found] : groups) {
    findings.push_back(finding_for(stage, found));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "flex-op",
      .summary = "An operator needs full TensorFlow",
      .page = {.detects = "Select TensorFlow operators, whose names start with Flex. It is an error, or a "
                          "warning if they touch no float tensor, `--allow float` is given or the file is "
                          "already quantized.",
               .hurts =
                   "They stay in float, and need the Flex delegate, which is much larger than LiteRT "
                   "itself. No microcontroller or accelerator runs them. An ordinary operator such as "
                   "Conv2D also becomes a Flex operator if its builtin lacks its type or layout: "
                   "float16, float64, channels first, too many dimensions, or an unknown number of channels.",
               .example = "`tf.math.erf(x)`, converted with `tf.lite.OpsSet.SELECT_TF_OPS`, as the "
                          "converter's own message suggests.",
               .remedy = "`--fix` replaces those that have a builtin in float32, Erf, by GELU where it is "
                         "part of one, and the linear steps around "
                         "a Fourier transform. Otherwise write the step with builtin operators, or move it "
                         "into the application. If it must stay, convert with `SELECT_TF_OPS` and link the "
                         "Flex delegate, which `tflite-runtime` and `ai-edge-litert` do not include."},
      .messages = {"<name> op is neither a custom op nor a flex op",
                   "Node number 3 (Flex<name>) failed to prepare|invoke", "Op Flex<name> missing inputs",
                   "Didn't find custom op for name 'Flex<name>'",
                   "Encountered unresolved custom op: Flex<name>"},
      .general_messages =
          {delegate_failure, "Regular TensorFlow ops are not supported by this interpreter.",
           "Make sure you apply/link the Flex delegate before inference.",
           "Some ops are not supported by the native TFLite runtime",
           "Some of the operators in the model are not supported by the standard TensorFlow Lite runtime",
           "Here is a list of operators for which you will need custom implementations",
           "Ops that can be supported by the flex runtime",
           "TFLite interpreter needs to link Flex delegate in order to run the model",
           "TF Select ops: ... Details", "Converting unsupported operation: <name>",
           "TensorFlow Lite currently doesn't support", "Unsupported TensorFlow op: <name>",
           "Unsupported layer types: Flex<name>", "Op type not registered ... tflite|lite|Flex",
           "TfLiteFlexDelegate) failed to prepare|invoke", "Flex<name> is not supported ... tflite|lite|op"},
      .superseded_by = {error_at_its_operators, {"training-ops"}},
      .checks = {Check{check}, source_check(check_source_operators)},
  };
}

}  // namespace tqlint::flex_op_rule
