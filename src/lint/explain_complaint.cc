#include "lint/explain_complaint.h"

#include <algorithm>
#include <optional>
#include <set>

namespace tqlint {
namespace {

/// Patterns as `Rule::messages` writes them, of which any will do. With none, any text does.
using AnyOf = std::vector<std::string_view>;

bool holds(const PastedText& text, const AnyOf& patterns) {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [&](auto pattern) { return end_of(text, pattern) != nullptr; });
}

struct ComplaintKind {
  AnyOf signs;  ///< Of the tool, anywhere in the text.
  AnyOf words;  ///< In the line that complains. With none, it must name the tool or a part of a model.
  std::vector<std::string_view> rules;
};

/// The first that fits a line counts.
const std::vector<ComplaintKind>& failed_checks() {
  static const AnyOf micro{"failed to prepare|invoke with status", "Micro|tflm|Arduino|esp32"};
  static const AnyOf fed{"calibrate|calibrator|representative", "resize tensor|input", "first operator"};
  static const AnyOf sizes{"dims|shape|size|elements|rank|axis|channels|depth|batch|broadcastable|split|d1"};
  static const std::vector<ComplaintKind> kinds{
      {{}, {"filter|weights|bias zero point", "affine", "quantization parameters"}, {"invalid-quantization"}},
      {{}, {"output scale|point ... SOFTMAX|LOGISTIC|TANH|LOG_SOFTMAX|L2_NORMALIZATION"}, {"fixed-output"}},
      {{}, {"bias scale"}, {"bias-scale"}},
      {{},
       {"real|double|quantized|output multiplier|shift", "product scale", "left shift",
        "overflow from quantization"},
       {"rescale-range"}},
      {{}, {"zero point <name> zero point", "scale <name> scale", "same scale"}, {"same-scale"}},
      {{}, {"zero point", "scale"}, {"invalid-quantization", "same-scale"}},
      {{},
       {"constant tensor|persistent", "non|must|only constant", "dynamic tensor|shape|size|output"},
       {"dynamic-shape"}},
      {{}, {"hybrid", "filter|weights type ... FLOAT32 ... INT8|UINT8"}, {"hybrid"}},
      {micro, {"type|got UINT8", "UINT8 !="}, {"uint8-on-micro", "kernel-type-gap"}},
      {{}, {"quantize.cc|cpp <name> input->type"}, {"uint8-on-micro", "kernel-type-gap"}},
      {{}, {"type|got INT16", "INT16 !="}, {"int16-gaps", "kernel-type-gap"}},
      {{},
       {"type|dtype|datatype", "float32|float16|int8|uint8|int16|int32|int64|bool", "bias int|float"},
       {"kernel-type-gap"}},
      {{}, {"variable|resource"}, {"state", "unassigned-variable"}},
      {micro, {"memory|arena|scratch|nullptr"}, {"arena"}},
      {{}, {"dims|rank <=", "only|up|most|exceed|max|maximum D|dims|rank|dimensional"}, {"rank-batch"}},
      {{}, {"bounds|negative|positive|overflow", "out of range"}, {"kernel-failure", "invalid-shape"}},
      {{},
       {"Num Inputs|Outputs(node) !=|==|>=|<=", "node->inputs|outputs->size"},
       {"op-version", "invalid-shape"}},
      {fed, {"t0", "broadcastable"}, {"calib-shape", "input-order", "invalid-shape"}},
      {fed, sizes, {"calib-shape", "invalid-shape"}},
      {{}, {"t0", "broadcastable"}, {"invalid-shape", "calib-shape", "input-order"}},
      {{}, {"num_input_elements"}, {"invalid-shape", "calib-shape", "dynamic-shape"}},
      {{}, {"input <name> != filter->dims"}, {"conv-lowering", "calib-shape", "invalid-shape"}},
      {{}, sizes, {"invalid-shape", "calib-shape"}},
      {{}, {"stride|dilation|padding|height|width|block"}, {"invalid-shape"}},
      {{}, {"not supported|implemented"}, {"kernel-type-gap", "op-version"}},
  };
  return kinds;
}

/// The first that fits any line counts, so a tool comes before those that it calls only if it is to blame.
const std::vector<ComplaintKind>& other_complaints() {
  static const AnyOf vela{"Vela|Regor|ethosu", "Ethos U|U55|U65|U85"};
  static const AnyOf edgetpu{"Edge TPU Compiler", "edgetpu_compiler ... tflite|Aborted|Segmentation|line"};
  static const AnyOf gpu{"GpuDelegate|Accelerator", "MetalDelegate", "delegates/gpu ... cc", "ml_drift",
                         "OpenCL|GL ... tflite|lite"};
  static const AnyOf npu{"nnapi|qnn|htp|neuron|neuropilot|Hexagon ... tflite|lite|litert|delegate|op|input",
                         "ML|Vx|Neutron|NN delegate", "compiler_plugin|dispatch ... litert|NPU"};
  static const AnyOf llm{"odml ... genai|llm", "litertlm", "litert_lm", "LlmInference",
                         "mediapipe ... genai"};
  static const AnyOf tasks{"Error occurred when initializing|detecting|classifying|segmenting|searching",
                           "MediaPipeTasks|Exception",
                           "mediapipe/tasks|calculators",
                           "StartGraph failed",
                           "CalculatorGraph::Run",
                           "TfLiteSupportStatus",
                           "tflite_support",
                           "lite.task",
                           "MlKitException"};
  static const AnyOf quantizer{"ai_edge_quantizer ... py"};
  static const AnyOf calibrator{"calibrator.py", "calibrate_and_quantize", "_calibrate_quantize_model"};
  static const AnyOf onnx{"onnx2tf ... py|op", "onnx_tf ... py"};
  static const AnyOf torch{"edge|litert_torch ... py", "odml_torch"};
  static const AnyOf converter{"ConverterError",
                               "error: 'tfl|tf|std|arith|quant.<name>' op",
                               "error: loc ... tf|tfl",
                               "loc callsite|fused ... error ... tf|tfl|Lite|Partitioned",
                               "failed to legalize operation 'tf|tfl",
                               "toco ... tensorflow|tflite|failed",
                               "lite/python/lite|convert.py"};
  static const AnyOf application{"org.tensorflow.lite",
                                 "google.ai.edge.litert",
                                 "TensorFlowLite",
                                 "tflite",
                                 "lite|litert/interpreter.py",
                                 "pycoral"};
  static const AnyOf micro{"Micro|tflm|Arduino|esp32|MV|Impulse ... tflite|lite|tensor|arena|allocator",
                           "ValueError: Failed to allocate tensors", "Failed to run classifier",
                           "feature_data_"};
  static const AnyOf aborted{"abort|SIGABRT"};
  static const AnyOf ranks{"rank|dims <=|most|exceed|greater", "only|most|exceed|than D|dims|dimensional"};
  static const AnyOf sizes{"shape|dims|rank|size|channels|elements|broadcast|reshape"};
  static const AnyOf types{"type|dtype"};
  static const AnyOf open{"dynamic|unranked|static shape|tensor|size|dims|batch", "unknown rank|shape|dims"};
  static const std::vector<ComplaintKind> kinds{
      {vela, open, {"dynamic-shape", "ethosu-constraint"}},
      {vela, {}, {"ethosu-constraint"}},
      {edgetpu, open, {"dynamic-shape"}},
      {edgetpu, {"quantized|float"}, {"edgetpu-not-quantized"}},
      {edgetpu, {}, {"edgetpu-failure", "edgetpu-size"}},
      {gpu, {}, {"gpu-delegate"}},
      {npu, {}, {"npu-delegate"}},
      {{"xnnpack|xnn ... tflite|lite|litert|delegate"},
       {"xnnpack|xnn ... node|tensor|runtime"},
       {"xnnpack-fallback"}},
      {llm, {}, {"llm-bundle"}},
      {tasks, {"metadata|labels|tokenizer|vocab|associated|normalization|sigmoids"}, {"tasks-metadata"}},
      {tasks, {"type|quantized ... tensor|input|output"}, {"mediapipe-tasks"}},
      {tasks, {"flatbuffer|zip|mmap", "open|read|load file|model"}, {"not-a-model"}},
      {tasks,
       {"tensor|outputs|inputs|subgraph|model ... expected|dims|shape|size|found|got|num"},
       {"tasks-shape"}},
      {quantizer, {"min|max|qsv|calibration"}, {"empty-calib", "quantizer-recipe"}},
      {quantizer, {}, {"quantizer-recipe"}},
      // A kernel that aborts prints nothing, but a native backtrace names it.
      {{"tflite::reference|optimized ops::Broadcast"}, aborted, {"rank-batch", "invalid-shape"}},
      {{"tflite::QuantizeMultiplier", "lite/kernels/internal/quantization_util.cc|cpp"},
       {"abort|SIGABRT|assert|assertion|check"},
       {"rescale-range", "invalid-quantization"}},
      {{"tflite::reference|optimized ops", "tflite::ops::builtin"}, aborted, {"kernel-failure"}},
      {calibrator, {"min|max"}, {"empty-calib", "unrun-branch"}},
      {calibrator, {"TypeError|AttributeError|KeyError|IndexError"}, {"generator-item"}},
      {calibrator, sizes, {"calib-shape", "generator-item"}},
      {calibrator, {"quantize ... op|not"}, {"op-not-quantizable"}},
      {calibrator, types, {"calib-dtype"}},
      {onnx, sizes, {"layout-transpose", "onnx-operator"}},
      {onnx, {}, {"onnx-operator"}},
      {{"torch/export/_trace.py ... edge|litert_torch"}, {}, {"torch-export"}},
      {torch, {"dynamo|guard|trace|tracing|fake|symbolic|export|proxy"}, {"torch-export"}},
      {torch, {"aten|lowering|stablehlo|mhlo|vhlo|legalize|jax|ImplementedError"}, {"torch-operator"}},
      {converter, {"TensorList|Array"}, {"rnn-loop"}},
      {converter, ranks, {"rank-batch"}},
      {converter, open, {"dynamic-shape"}},
      {converter, {"f16|bf16|float16|bfloat16"}, {"float16"}},
      {converter, {"scale|point ... quantized|quant"}, {"invalid-quantization", "same-scale"}},
      {converter,
       {"inference_input|output_type", "supported_ops|types", "optimizations"},
       {"converter-settings"}},
      {converter, {"signature|concrete", "input|output_arrays"}, {"converter-input"}},
      {converter, {"op <name> shape|dims|rank|elements|broadcast"}, {"invalid-shape", "conversion-failure"}},
      {torch, {}, {"torch-operator", "torch-export"}},
      {converter, {}, {"conversion-failure"}},
      {micro, {"memory|arena|alloc|malloc|psram", "run classifier"}, {"arena"}},
      {micro, {"allocate tensors", "feature_data_"}, {"micro-op-missing", "arena", "per-channel-fc"}},
      {{},
       {"Unable to create interpreter", "create TFLite interpreter"},
       {"op-version", "flex-op", "gpu-delegate"}},
      {{"output_details", "output_tensor(interpreter"},
       {"IndexError", "values to unpack"},
       {"output-shape", "output-order"}},
      {application, {"unresolved ops"}, {"flex-op", "custom-op"}},
      {application, {"output|label ... shape|dims|size|bytes|length"}, {"output-shape"}},
      {application,
       {"input|tensor|buffer|image ... shape|dims|size|bytes|length|axis"},
       {"calib-shape", "io-type"}},
      {application, {"input|output|tensor|buffer|data ... type"}, {"io-type"}},
      {application, {"flatbuffer|mmap", "Invalid tflite file"}, {"not-a-model"}},
      {application,
       {"Input error", "null|invalid input|output|signature|tensor", "signature key"},
       {"interpreter-calls"}},
      {{}, {"Failed to apply delegates", "delegate application failure"}, {"gpu-delegate", "npu-delegate"}},
      {{}, {"kernels <name> cc <name> not true"}, {"kernel-failure"}},
  };
  return kinds;
}

/// Without the frames of a traceback, whose paths and code hold all kinds of words.
std::vector<std::string_view> complaining_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (bool follows_frame = false; !text.empty();) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    const std::string_view words = line.substr(std::min(line.size(), line.find_first_not_of(" \t")));
    const bool is_code = follows_frame && line.starts_with("    ");
    follows_frame = words.starts_with("File \"");
    if (!is_code && !follows_frame && !words.starts_with("at ") && complains(words)) {
      lines.push_back(words);
    }
  }
  return lines;
}

/// A tool's path is also in logs where the network, a package or the user's script is at fault.
bool is_of_kind(const PastedText& line, const ComplaintKind& kind) {
  static const AnyOf of_models{
      "model|graph|subgraph|layer|node|op|tensor|weights|kernel|delegate|signature|input|output",
      "shape|dims|rank|axis|batch|channels|dtype|quantize|compile|compiler|convert|conversion|lower|legalize",
      "AssertionError|ImplementedError|ConverterError|Aborted", "<op>"};
  return kind.words.empty() ? holds(line, of_models) || holds(line, kind.signs) : holds(line, kind.words);
}

std::optional<Complaint> first_fit(const std::vector<const ComplaintKind*>& kinds,
                                   std::span<const std::string_view> lines) {
  const std::vector<std::string> copies(lines.begin(), lines.end());
  const std::vector<PastedText> texts(copies.begin(), copies.end());
  for (const ComplaintKind* kind : kinds) {
    for (size_t index = lines.size(); index-- > 0;) {
      if (is_of_kind(texts[index], *kind)) {
        return Complaint{lines[index], kind->rules};
      }
    }
  }
  return std::nullopt;
}

std::vector<const ComplaintKind*> of_tools_in(const PastedText& text,
                                              const std::vector<ComplaintKind>& kinds) {
  std::vector<const ComplaintKind*> shown;
  for (const ComplaintKind& kind : kinds) {
    if (holds(text, kind.signs)) {
      shown.push_back(&kind);
    }
  }
  return shown;
}

}  // namespace

bool complains(std::string_view text) {
  static const std::set<std::string_view> stems{
      "not",   "fail",   "failur",  "exception", "invalid", "assertion", "must",  "expect",
      "only",  "unabl",  "!=",      "should",    "requir",  "abort",     "fault", "mismatch",
      "check", "dcheck", "unknown", "unexpect",  "illegal", "terminat",  "crash"};
  // An installation, a build or a driver has its complaints among those about a model.
  static const AnyOf elsewhere{
      "ImportError|FoundError|NameError|SyntaxError|PermissionError|OSError|LinkError",
      "pip|wheel|gradle|cmake|bazel|cuda|TRT|library|libedgetpu|package|pod|BUILD",
      "timestamp|Pointer|Plugin|member|command|directory|symbol|identifier",
      "ConnectionError|RefusedError|ResetError|URLError|HTTPError|TimeoutError|SSLError",
      "module <name> attribute",
      "unexpected keyword argument",
      "undefined reference",
      "find <name> scope",
      "side packets",
      "ValidateOption",
      "Unable to register",
      "UserWarning",
      "Statistics for quantized inputs",
      "loaded and registered"};
  const PastedText line{std::string(text)};
  const auto is_complaint = [](const Word& word) {
    return stems.contains(word.stem) || word.stem.ends_with("error");
  };
  return std::ranges::any_of(line.words, is_complaint) && !holds(line, elsewhere);
}

std::vector<Complaint> complaints_in(const PastedText& text) {
  static const AnyOf of_kernel{"<op> failed to prepare|invoke",
                               "Node failed to prepare|invoke",
                               "was not true",
                               "kernels <name> cc <name> != <name> !=",
                               "TFLITE_CHECK*|TFLITE_DCHECK*|TF_LITE_ENSURE*",
                               "dims|params|type|elements|channel <name> != <name> !="};
  const std::vector<std::string_view> lines = complaining_lines(text.text);
  const std::vector<const ComplaintKind*> checks = of_tools_in(text, failed_checks());
  std::vector<Complaint> found;
  std::set<std::pair<std::string_view, std::string_view>> seen;  // A board's loop prints the same for ever.
  for (size_t index = 0; index < lines.size(); ++index) {
    if (!seen.emplace(index == 0 ? "" : lines[index - 1], lines[index]).second ||
        !holds(PastedText(std::string(lines[index])), of_kernel)) {
      continue;
    }
    // The kernel's own words may have the line before that which names the node.
    std::optional<Complaint> check = first_fit(checks, {&lines[index], 1});
    check = check || index == 0 ? check : first_fit(checks, {&lines[index - 1], 1});
    if (check) {
      found.push_back({check->line, check->rules, true});
    }
  }
  if (const std::optional<Complaint> other = first_fit(of_tools_in(text, other_complaints()), lines)) {
    found.push_back(*other);
  }
  return found;
}

}  // namespace tqlint
