// The conditions are those of mediapipe/tasks/cc: the *_tensor_specs.cc for inputs, and the
// *_postprocessing_graph.cc and image_segmenter_graph.cc for outputs.

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "dataset/conventions.h"
#include "dataset/metadata.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "model/entry.h"
#include "quantize/pin.h"
#include "rules/support/operators.h"

namespace tqlint::mediapipe_tasks_rule {
namespace {

constexpr std::string_view image_failure = "Requested one of these types: uint8/float32, got INT8.";
constexpr std::string_view sound_failure = "Requested one of these types: float16/float32, got INT8.";
constexpr std::string_view output_failure =
    "Expected output tensor at index 0 to have type UINT8 or FLOAT32 or BOOL, found INT8 instead.";
constexpr std::string_view mixture_failure =
    "Expected either all or none of the output tensors to be quantized, but found 1 quantized outputs for 2 "
    "total outputs.";

/// TensorFlow 1 gave -1..1 a scale of 1/128, which is a step off at one end.
constexpr double most_steps_off = 2;

enum class Medium { none, image, sound, text };

/// What the tasks that could run this model take. `none` if no task could, whatever its types.
Medium medium_of(const Model& model, const Entry& entry) {
  const Declarations declarations(model);
  if (model.subgraphs.size() != 1 || entry.inputs.empty() ||
      declarations.input(entry.inputs.front().tensor) == nullptr) {
    return Medium::none;
  }
  const auto are_all = [&](TensorType type) {
    return std::ranges::all_of(entry.inputs,
                               [&](const Port& port) { return model.tensor(port.tensor).type == type; });
  };
  if (are_all(TensorType::INT32) || are_all(TensorType::STRING)) {
    return Medium::text;
  }
  if (entry.inputs.size() > 1) {
    return Medium::none;
  }
  const Place input = entry.inputs.front().tensor;
  const Shape& shape = model.tensor(input).shape;
  if (declarations.sample_rate(input) > 0 && shape.size() <= 2) {
    return Medium::sound;
  }
  const bool is_colour = shape.size() == 4 && shape.front() == 1 && (shape.back() == 3 || shape.back() == 4);
  return is_colour && is_declared_image(model, input) ? Medium::image : Medium::none;
}

/// Tasks fills a float image only by a normalization that is the same for every channel.
bool takes_float_image(const Model& model) {
  const std::vector<Port> inputs = entries_of(model).front().inputs;
  const auto declared = inputs.empty() ? std::nullopt : declared_normalization(model, inputs.front().tensor);
  return declared && is_uniform(*declared);
}

bool is_segmenter(const Model& model, const Entry& entry) {
  return !entry.outputs.empty() && model.tensor(entry.outputs.back().tensor).shape.size() == 4 &&
         model.tensor(entry.outputs.back().tensor).shape[1] > 1;
}

std::string port_text(const Model& model, const Port& port, std::string_view side) {
  return fmt::format("the {} {} {}", name_of(model.tensor(port.tensor).type), side, in_quotes(port.name));
}

/// What Tasks does not take at one end of the model.
struct Refusal {
  std::vector<std::string> ports;
  std::string_view option;
  bool takes_uint8 = false;
  std::string_view message;  ///< Its own, where that is known.
};

Refusal refused_input(const Model& model, const Port& input, Medium medium) {
  const Tensor& tensor = model.tensor(input.tensor);
  // An image with a fourth channel is filled by older code, which writes only floats.
  const bool copies_pixels = medium == Medium::image && tensor.shape.back() == 3;
  if (!tensor.is_quantized() || (copies_pixels && tensor.type == TensorType::UINT8)) {
    return {};
  }
  Refusal refusal{{port_text(model, input, "input")}, "--input-type"};
  refusal.takes_uint8 = copies_pixels && pixel_affine(model, input.tensor);
  if (tensor.type == TensorType::INT8) {
    refusal.message = medium == Medium::image ? image_failure : sound_failure;
  }
  return refusal;
}

Refusal refused_outputs(const Model& model, const Entry& entry) {
  const bool has_float = std::ranges::any_of(
      entry.outputs, [&](const Port& port) { return model.tensor(port.tensor).type == TensorType::FLOAT32; });
  Refusal refusal{.option = "--output-type", .takes_uint8 = !has_float};
  for (const Port& output : entry.outputs) {
    const Tensor& tensor = model.tensor(output.tensor);
    const bool is_int8 = tensor.type == TensorType::INT8;
    const bool is_taken = tensor.type == TensorType::UINT8 || (is_int8 && is_segmenter(model, entry));
    if (tensor.is_quantized() && (has_float || !is_taken)) {
      refusal.ports.push_back(port_text(model, output, "output") + (is_taken ? " beside a float32 one" : ""));
      refusal.message = is_int8 && !is_taken ? output_failure : "";
    }
  }
  return refusal;
}

std::optional<Finding> refused_types(const Prepared& stage, const Model& model, const Entry& entry,
                                     Medium medium) {
  const Refusal input = refused_input(model, entry.inputs.front(), medium);
  if (medium == Medium::image && !input.ports.empty() && !takes_float_image(stage.model)) {
    return std::nullopt;  // It does not run the float model either.
  }
  Finding finding{
      .severity = Severity::warning,
      .help = "For Tasks, quantize the float model with these types. The layers stay in integers:\n "};
  std::vector<std::string> ports;
  std::vector<std::string> alternatives;
  for (const Refusal& end : {input, refused_outputs(model, entry)}) {
    if (end.ports.empty()) {
      continue;
    }
    ports.insert(ports.end(), end.ports.begin(), end.ports.end());
    finding.help += fmt::format(" {} float32", end.option);
    if (end.takes_uint8) {
      alternatives.push_back(fmt::format("{} uint8", end.option));
    }
    if (!end.message.empty()) {
      finding.explains.emplace_back(end.message);
    }
  }
  if (ports.empty()) {
    return std::nullopt;
  }
  finding.message =
      "the model has metadata for MediaPipe Tasks, which does not take " + listed_briefly(ports);
  finding.help += alternatives.empty() ? "" : fmt::format("\nIt also takes {}.", listed(alternatives));
  return finding;
}

/// Those of a uint8 input, unless calibration has yet to choose them.
std::optional<Affine> known_affine(const Prepared& stage, const Model& model, Place input) {
  if (stage.deployed->kind != DeployedModel::Kind::draft) {
    return affine_in(model.tensor(input));
  }
  const ScaleGroup& group = stage.deployed->layout->groups.at(stage.deployed->layout->slots[input].group);
  if (group.constraint != ScaleGroup::Constraint::fixed) {
    return std::nullopt;
  }
  return Affine{group.fixed.scale, group.fixed.zero_point + 128};
}

bool holds_pixels(Affine affine, Affine wanted) {
  return std::ranges::all_of(std::array{0, 255}, [&](int pixel) {
    const double seen = static_cast<double>(pixel - affine.zero_point) * affine.scale;
    return std::abs((seen / wanted.scale) + wanted.zero_point - pixel) <= most_steps_off;
  });
}

std::optional<Finding> misread_pixels(const Prepared& stage, const Model& model, const Port& input) {
  const Tensor& tensor = model.tensor(input.tensor);
  const std::optional<Normalization> declared = declared_normalization(model, input.tensor);
  if (tensor.type != TensorType::UINT8 || !tensor.is_quantized() || !declared) {
    return std::nullopt;
  }
  const std::optional<Affine> wanted = pixel_affine(model, input.tensor);
  const std::optional<Affine> affine = known_affine(stage, model, input.tensor);
  if (wanted && affine && holds_pixels(*affine, *wanted)) {
    return std::nullopt;
  }
  Finding finding{.severity = Severity::warning,
                  .message = fmt::format(
                      "MediaPipe Tasks copies pixels into {} as they are, so its answers will be worse "
                      "than those measured",
                      port_text(model, input, "input"))};
  if (wanted && affine) {
    finding.detail = fmt::format(". The input has {}, where the metadata's normalization takes {}",
                                 affine_text(*affine), affine_text(*wanted));
    finding.help = "Quantize the float model with --input-type uint8, and with no --range for the input.";
    return finding;
  }
  finding.detail = fmt::format(". No scale and zero point express the metadata's normalization ({})",
                               fmt::join(steps_of(*declared), "; "));
  finding.help = takes_float_image(stage.model)
                     ? "For Tasks, quantize the float model with --input-type float32."
                     : "Tasks has no normalization by channel. Make it the model's first layer, and give the "
                       "metadata a mean of 0 and a std of 1.";
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  const Model& model = stage.deployed->model;
  const Entry entry = entries_of(model).front();
  const Medium medium = medium_of(model, entry);
  if (medium == Medium::none) {
    return {};
  }
  return those_found(
      {refused_types(stage, model, entry, medium),
       medium == Medium::image ? misread_pixels(stage, model, entry.inputs.front()) : std::nullopt});
}

}  // namespace

Rule rule() {
  return {
      .id = "mediapipe-tasks",
      .summary = "MediaPipe Tasks refuses or misreads the model's interface",
      .page = {.detects =
                   "In a model whose metadata describes an image, sound or text input as MediaPipe Tasks "
                   "wants it: an input or output of a type that Tasks does not take, and a uint8 image "
                   "input whose scale and zero point are not the metadata's normalization. Both are "
                   "warnings, since the application may call LiteRT itself.",
               .hurts =
                   "No task takes an int8 input, and only the segmenter an int8 output. Tasks copies pixels "
                   "into a uint8 input whatever the scale, so there a wrong scale gives worse answers and "
                   "no error.",
               .example = "An image classifier from Model Maker, quantized with the default int8 interface.",
               .remedy =
                   "Pass `--input-type float32` and `--output-type float32`, which every task takes. With "
                   "`--input-type uint8`, tqlint takes an image's scale from the metadata. If the "
                   "application does not use Tasks, ignore this rule."},
      .messages = {image_failure, sound_failure, output_failure, mixture_failure,
                   "Requested one of these types: <types> got <type>",
                   "Expected output tensor at index 0 to have type <type>",
                   "Type mismatch for input|output tensor ... Requested",
                   "RET_CHECK failure ... tensor.element_type() == Tensor::ElementType::kFloat32",
                   "Unsupported input|output tensor type ... mediapipe|Calculator"},
      .checks = {Check{check}},
      .targets = targets_with(&TargetTraits::has_xnnpack),
  };
}

}  // namespace tqlint::mediapipe_tasks_rule
