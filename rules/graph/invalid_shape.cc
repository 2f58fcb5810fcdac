#include <algorithm>
#include <bit>

#include "lint/context.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/links.h"
#include "ops/signal/rfft2d.h"
#include "rewrite/lowered_convolution.h"
#include "rules/support/operators.h"
#include "rules/support/size_origin.h"

namespace tqlint::invalid_shape_rule {
namespace {

constexpr std::string_view parse_failure =
    "Failed to parse the model: pybind11::init(): factory function returned nullptr.";
constexpr std::string_view overflow_failure = "BytesRequired number of elements overflowed.";
constexpr std::string_view stretch_failure = "stretch_dim != -1";
constexpr std::string_view fft_failure = "IsPowerOfTwo(fft_length_data[1]) was not true.";

std::string remedy(const Model& model) {
  if (open_dimensions(model).empty()) {
    return "The file was edited, or its converter has a fault. Convert again with a current release. " +
           export_again_help(model);
  }
  return "A current converter may avoid this. " + fix_sizes_help(model);
}

/// "the SPACE_TO_BATCH_ND of Conv1D layer 'model/conv1d_1'".
std::string describe(const Model& model, Place op) {
  for (const LoweredConvolution& layer : find_lowered_convolutions(model)) {
    if (layer.convolution.subgraph == op.subgraph && std::ranges::count(layer.operators, op.index) > 0) {
      return fmt::format("the {} of {} layer {}", name_of(model.op(op)), layer.is_1d ? "Conv1D" : "Conv2D",
                         quoted_layer(model, layer.convolution));
    }
  }
  return fmt::format("the {} of layer {}", name_of(model.op(op)), quoted_layer(model, op));
}

std::string describe_tensor(const Model& model, Place tensor) {
  const Place producer = writer_of(model, tensor);
  return producer.exists() ? "the output of " + describe(model, producer)
                           : "tensor " + in_quotes(model.tensor(tensor).name);
}

/// Stored shapes for which no memory can be allocated.
std::optional<Finding> impossible_shapes(const Model& model) {
  std::vector<Place> tensors = tensor_places(model);
  std::erase_if(tensors,
                [&](Place place) { return checked_element_count(model.tensor(place).shape).has_value(); });
  if (tensors.empty()) {
    return std::nullopt;
  }
  const Place first = tensors.front();
  const Place producer = writer_of(model, first);
  Finding finding{
      .message = fmt::format(
          "{}{} is stored with the impossible shape {}, so LiteRT cannot load even the float model",
          describe_tensor(model, first), and_more(tensors.size(), "tensor"),
          to_string(model.tensor(first).shape)),
      .help = remedy(model),
      .explains = {std::string(parse_failure), fmt::format("{} Tensor {} is invalidly specified in schema.",
                                                           overflow_failure, first.index)},
      .location = {.op = producer, .tensor = first},
  };
  if (producer.exists() && model.op(producer).code == OpCode::SPACE_TO_BATCH_ND) {
    finding.help.insert(
        0, "The converter multiplied the dynamic batch size (-1) by the dilation, as TensorFlow 2.4 does. ");
  }
  return finding;
}

bool has_two_unknowns(const Model& model, Place place) {
  const Operator& op = model.op(place);
  if (op.code != OpCode::RESHAPE || op.input(1) == absent) {
    return false;
  }
  const Tensor& shape = model.tensor({place.subgraph, op.input(1)});
  return shape.type == TensorType::INT32 && std::ranges::count(shape.data.as<int32_t>(), -1) > 1;
}

/// The first operator whose operands do not fit. Those after it are most likely its victims.
std::optional<Finding> misfit_operands(const Imported& stage) {
  const std::vector<ShapeProblem>& problems = stage.shapes.problems;
  if (problems.empty()) {
    return std::nullopt;
  }
  const auto certain = std::ranges::find(problems, true, &ShapeProblem::is_certain);
  const ShapeProblem& first = certain != problems.end() ? *certain : problems.front();
  Finding finding{
      .severity = first.is_certain ? Severity::error : Severity::warning,
      .message = fmt::format("{} cannot run{}: {}", describe(stage.model, first.op),
                             first.is_certain ? "" : " at the stored sizes", first.cause),
      .help = remedy(stage.model),
      .location = {.op = first.op},
  };
  for (const ShapeProblem& problem : problems) {
    finding.covers.push_back(problem.op);
  }
  if (has_two_unknowns(stage.model, first.op)) {
    finding.help.insert(0,
                        "The converter wrote -1 for each dynamic dimension, as TensorFlow 2.4 does when both "
                        "the batch size and the number of steps are dynamic. ");
    finding.explains = {fmt::format("{} (0 != -1)Node number {} (RESHAPE) failed to prepare.",
                                    stretch_failure, first.op.index)};
  }
  return finding;
}

bool disagrees(const Tensor& tensor, const Shape& inferred) {
  if (tensor.shape.empty() || !checked_element_count(tensor.shape)) {
    return false;  // Unknown, or reported as impossible.
  }
  if (tensor.shape.size() != inferred.size()) {
    return element_count(tensor.shape) != element_count(inferred);
  }
  for (size_t axis = 0; axis < inferred.size(); ++axis) {
    if (!is_open(tensor, axis) && tensor.shape[axis] != inferred[axis]) {
      return true;
    }
  }
  return false;
}

/// Stored shapes that LiteRT would correct as it loads the model.
std::optional<Finding> stale_shapes(const Imported& stage) {
  const Model& model = stage.model;
  std::vector<std::pair<Place, Shape>> stale;
  for (const Place place : tensor_places(model)) {
    const std::optional<Shape>& inferred = stage.shapes.shapes[place];
    if (inferred && disagrees(model.tensor(place), *inferred)) {
      stale.emplace_back(place, *inferred);
    }
  }
  if (stale.empty() || stage.shapes.open_size != 0) {
    return std::nullopt;
  }
  const auto& [first, inferred] = stale.front();
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}{} is stored with shape {}, but is {} when the model runs",
                             describe_tensor(model, first), and_more(stale.size(), "tensor"),
                             to_string(model.tensor(first).shape), to_string(inferred)),
      .help =
          "LiteRT corrects this as it loads the model, but TFLite Micro and accelerator compilers trust "
          "stored shapes. If the file was edited to change its input size, export it at that size instead.",
      .location = {.op = writer_of(model, first), .tensor = first},
  };
}

/// It covers the operators that work on the spectrum, which go when the transform does.
std::optional<Finding> refused_transforms(const Model& model) {
  const std::vector<Place> refused = operators_where(model, [](const Subgraph& graph, const Operator& op) {
    return !refused_fft_lengths(graph, op).empty();
  });
  if (refused.empty()) {
    return std::nullopt;
  }
  const Place first = refused.front();
  const std::vector<int> lengths = refused_fft_lengths(model.subgraphs[first.subgraph], model.op(first));
  const auto length =
      static_cast<unsigned>(lengths[std::has_single_bit(static_cast<unsigned>(lengths[1])) ? 0 : 1]);
  Finding finding{
      .message =
          fmt::format("{}{} cannot run: its FFT has a length of {}, and LiteRT takes only powers of two",
                      describe(model, first), and_more(refused.size(), "transform"), length),
      .help = fmt::format("Replace it with a matrix product by constant sines and cosines, or train with a "
                          "length of {} or {}. The DCT of an MFCC uses an FFT of twice the number of bands.",
                          std::bit_floor(length), std::bit_ceil(length)),
      .explains = {std::string(fft_failure)},
      .location = {.op = first},
  };
  std::set<Place> spectra;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    if (std::ranges::count(refused, place) > 0 || std::ranges::any_of(op.inputs, [&](int input) {
          return spectra.contains({place.subgraph, input});
        })) {
      finding.covers.push_back(place);
      for (const int output : op.outputs) {
        if (model.tensor({place.subgraph, output}).type == TensorType::COMPLEX64) {
          spectra.insert({place.subgraph, output});
        }
      }
    }
  }
  return finding;
}

std::vector<Finding> check(const Imported& stage) {
  std::optional<Finding> impossible = impossible_shapes(stage.model);
  if (const auto inferred = impossible ? stage.shapes.shapes[impossible->location.tensor] : std::nullopt) {
    impossible->detail = fmt::format(". It should be {}", to_string(*inferred));
  }
  const std::vector<Finding> findings =
      those_found({impossible, misfit_operands(stage), refused_transforms(stage.model)});
  return findings.empty() ? those_found({stale_shapes(stage)}) : findings;
}

std::optional<Finding> refused_by_litert(const Model& model, Target /*target*/) {
  const std::optional<Finding> impossible = impossible_shapes(model);
  return impossible ? impossible : refused_transforms(model);
}

}  // namespace

Rule rule() {
  return {
      .id = "invalid-shape",
      .summary = "A shape is impossible, or operands do not fit their operator",
      .page =
          {.detects = "tqlint infers every shape from the input shapes. These are errors:\n"
                      "\n"
                      "- A stored shape has a negative dimension.\n"
                      "- An operator's operands do not fit it. This is a warning if it depends on a "
                      "guessed size for a dynamic dimension other than the batch.\n"
                      "- An FFT's length is not a power of two.\n"
                      "\n"
                      "A stored shape that only differs from the inferred one is a warning.",
           .hurts =
               "The model does not load, in float or in int8, and TensorFlow 2.4 hides the reason behind "
               "`factory function returned nullptr`. A kernel also refuses its operands if an input was "
               "resized to a size that the model was not exported for, or if a dynamic size was left at 1.",
           .example = "TensorFlow 2.4 stores `[-2,9,8]` for a dilated Conv1D with a dynamic batch size, "
                      "and a RESHAPE to `[-1,-1,8]` when the number of steps is dynamic too.",
           .remedy = "`--fix` repairs both of TensorFlow 2.4's faults in the file, and makes such an FFT a "
                     "matrix product. Otherwise convert with a "
                     "current TensorFlow, with the input sizes that the application uses."},
      .messages = {parse_failure,
                   overflow_failure,
                   stretch_failure,
                   "BytesRequired number of bytes overflowed.",
                   "required_bytes != bytes",
                   "requires 'output' number of elements to match 'input' number of elements",
                   "op expect 'input' num_elements % 8 == 0",
                   "op operands don't have broadcast-compatible shapes",
                   "non-broadcastable operands",
                   "op inferred type(s) <types> are incompatible with return type(s) of operation ... tf|tfl",
                   "Check failed: input_flat_size == RequiredBufferSizeForShape",
                   "Encountered a negative dimension. ... Node",
                   "factory function returned nullptr",
                   fft_failure,
                   "Needed|Requested 4294960256 ... a negative size printed as unsigned, so no arena will do",
                   "t->dims->size != t0->dims->size",
                   "Input array not provided for operation",
                   "Can not allocate memory for the interpreter",
                   "while executing '<name>' via Eager) Node number ... shape|dims",
                   "Invalid tensor index 0 (not in [0, 0)) Node"},
      .general_messages = {"Tensor 29 is invalidly specified in schema.",
                           "Does not have valid TFLite Semantics.",
                           "Invalid tensor index 40 in <name> The subgraph has 30 tensors",
                           "is not compatible with preceding operands"},
      .checks = {Check{check}, compared_check(refused_by_litert)},
  };
}

}  // namespace tqlint::invalid_shape_rule
