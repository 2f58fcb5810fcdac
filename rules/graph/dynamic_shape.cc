#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "ops/table.h"
#include "rules/graph/fixed_sizes.h"
#include "rules/support/operators.h"
#include "rules/support/size_origin.h"

namespace tqlint::dynamic_shape_rule {
namespace {

constexpr std::string_view delegate_failure =
    "Attempting to use a delegate that only supports static-sized tensors with a graph that has "
    "dynamic-sized tensors";
constexpr std::string_view who_minds =
    "LiteRT runs this on a CPU, but TFLite Micro, accelerators and most delegates need every size in "
    "advance. ";

/// The operators whose output sizes are left to run time, by what those sizes come from.
struct Survey {
  std::vector<Place> from_shapes;
  std::set<Dimension> read;
  std::vector<Place> from_values;
  Place values;
};

void add_operator(const Imported& stage, const Links& links, Place place, Survey& survey) {
  const Operator& op = stage.model.op(place);
  SizeOrigin all;
  for (const int position : definition_of(op).shape_inputs) {
    if (op.input(position) != absent) {
      SizeOrigin origin = origin_of_size(stage.model, links, {place.subgraph, op.input(position)});
      all.read.merge(origin.read);
      all.values = all.values.exists() ? all.values : origin.values;
    }
  }
  // Where a slice starts does not change its size.
  const bool is_window = op.code == OpCode::SLICE && op.input(2) != absent &&
                         stage.model.tensor({place.subgraph, op.input(2)}).is_constant();
  if (is_a(op, Category::search) && definition_of(op).shapes == nullptr) {
    all.values = op.outputs.empty() ? Place{} : Place{place.subgraph, op.outputs.front()};
  }
  if (all.values.exists() && !is_window) {
    survey.from_values.push_back(place);
    survey.values = survey.values.exists() ? survey.values : all.values;
  } else if (!all.read.empty()) {
    survey.from_shapes.push_back(place);
    survey.read.merge(all.read);
  }
}

Survey survey_of(const Imported& stage) {
  Survey survey;
  for (const Entry& entry : entries_of(stage.model)) {
    const Subgraph& graph = stage.model.subgraphs[entry.subgraph];
    const Links links = links_of(graph);
    for (int index = 0; index < std::ssize(graph.operators); ++index) {
      add_operator(stage, links, {entry.subgraph, index}, survey);
    }
  }
  return survey;
}

std::string input_text(const Model& model, Place tensor) {
  const std::optional<Port> port = port_at(model, Side::inputs, tensor);
  return port ? "input " + in_quotes(port->name) : "tensor " + in_quotes(model.tensor(tensor).name);
}

/// "input 'sequence' [?,?,4] leaves the batch size and dimension 1 open".
std::string open_text(const Model& model, std::span<const Dimension> open) {
  std::vector<std::string> axes;
  std::set<Place> inputs;
  for (const Dimension dimension : open) {
    inputs.insert(dimension.tensor);
    if (dimension.tensor == open.front().tensor) {
      axes.push_back(dimension.axis == 0 ? "the batch size" : fmt::format("dimension {}", dimension.axis));
    }
  }
  return fmt::format("{} {}{} leaves {} dynamic", input_text(model, open.front().tensor),
                     shape_text(model.tensor(open.front().tensor)), and_more(inputs.size(), "input"),
                     listed(axes));
}

std::string sized_text(const Model& model, std::span<const Place> operators) {
  return fmt::format("the size of {}{}", operator_text(model, operators.front()),
                     and_more(operators.size(), "operator"));
}

bool is_beyond_batch(Dimension dimension) {
  return dimension.axis > 0;
}

Finding from_shapes(const Imported& stage, const Survey& survey) {
  const Model& model = stage.model;
  const std::vector<Dimension> open = open_dimensions_behind(stage, survey.read);
  Finding finding{
      .severity = std::ranges::any_of(open, is_beyond_batch) ? Severity::warning : Severity::note,
      .message = open.empty() ? fmt::format("{} is computed from other tensors' shapes as the model runs",
                                            sized_text(model, survey.from_shapes))
                              : open_text(model, open),
      .detail = open.empty() ? ""
                             : fmt::format(". As a result, {} is computed as the model runs",
                                           sized_text(model, survey.from_shapes)),
      .help = std::string(who_minds) + fix_sizes_help(model) +
              (open.empty()
                   ? ""
                   : "\nTo fix the sizes in this file instead, pass --fix with --input-shape or --data."),
      .location = {.op = survey.from_shapes.front()},
      .covers = survey.from_shapes,
      .superseded_by = errors_about_sizes(),
  };
  if (finding.severity == Severity::warning) {
    finding.explains = {std::string(delegate_failure)};
  }
  return finding;
}

Finding from_values(const Model& model, const Survey& survey) {
  const int maker = links_of(model.subgraphs[survey.values.subgraph]).producer[survey.values.index];
  const Place source{survey.values.subgraph, maker};
  std::string origin = maker == absent ? "the values in " + input_text(model, survey.values)
                                       : fmt::format("what {} finds", operator_text(model, source));
  if (source == survey.from_values.front()) {
    origin = "the values that it is given";
  }
  return {
      .severity = Severity::warning,
      .message = fmt::format("{} depends on {}, so it can change from one run to the next",
                             sized_text(model, survey.from_values), origin),
      .help =
          std::string(who_minds) +
          worded_for(model,
                     {.general = "Pad the result to a fixed size, or move this step into the application.",
                      .onnx2tf = "End the model before this step, and do it in the application:\n"
                                 "  onnx2tf -i model.onnx -onimc TENSOR",
                      .ultralytics = "Export with no nms argument, and suppress boxes in the application:\n"
                                     "  yolo export model=MODEL.pt format=litert"}),
      .explains = {std::string(delegate_failure)},
      .location = {.op = survey.from_values.front()},
      .covers = survey.from_values,
  };
}

Finding merely_open(const Model& model, std::span<const Dimension> open) {
  return {
      .severity = Severity::note,
      .message = open_text(model, open),
      .detail = fmt::format(". The runtime uses the stored shape, {}, unless the input is resized",
                            to_string(model.tensor(open.front().tensor).shape)),
      .help = "Resize the input before allocating tensors. TFLite Micro and accelerator compilers cannot. " +
              fix_sizes_help(model),
      .location = {.tensor = open.front().tensor},
      .superseded_by = errors_about_sizes(),
  };
}

Finding open_batch_on_edgetpu(const Model& model, std::span<const Dimension> open) {
  return {
      .severity = Severity::warning,
      .message = fmt::format("{}, and the Edge TPU needs constant sizes", open_text(model, open)),
      .detail = ". Its compiler may or may not accept the stored batch size",
      .help = fix_sizes_help(model),
      .explains = {std::string(delegate_failure)},
      .location = {.tensor = open.front().tensor},
      .fixable = true,
      .superseded_by = errors_about_sizes(),
  };
}

std::vector<Finding> on_any_target(const Imported& stage) {
  Survey survey = survey_of(stage);
  const std::vector<Dimension> open = open_dimensions(stage.model);
  std::vector<Finding> findings;
  if (!survey.from_values.empty()) {
    if (open.empty()) {  // Then these are the only sizes that vary, and the shapes that are read follow from
                         // them.
      survey.from_values.insert(survey.from_values.end(), survey.from_shapes.begin(),
                                survey.from_shapes.end());
      survey.from_shapes.clear();
    }
    findings.push_back(from_values(stage.model, survey));
  }
  if (!survey.from_shapes.empty()) {
    findings.push_back(from_shapes(stage, survey));
  } else if (std::ranges::any_of(open, is_beyond_batch)) {
    findings.push_back(merely_open(stage.model, open));
  } else if (!open.empty() && traits_of(stage.config.device).refuses_computed_shapes) {
    findings.push_back(open_batch_on_edgetpu(stage.model, open));
  }
  return findings;
}

std::vector<Finding> check(const Imported& stage) {
  return weighed_for_target(stage, on_any_target(stage));
}

}  // namespace

Rule rule() {
  return {
      .id = "dynamic-shape",
      .summary = "Sizes are computed as the model runs",
      .page =
          {.detects = "A size that is not a constant, such as a RESHAPE's shape or a PAD's paddings. The "
                      "finding says where it comes from.\n"
                      "\n"
                      "- It is a warning if it depends on the data, or on a dynamic dimension other than the "
                      "batch. Otherwise it is a note.\n"
                      "- A dynamic dimension that no operator reads is a note, unless it is the batch.\n"
                      "- On the Edge TPU, any computed size is an error, and a dynamic batch is a warning.\n"
                      "- On TFLite Micro, it is an error if the kernel needs a constant there, or if a "
                      "stored shape is wrong.",
           .hurts =
               "TFLite Micro, the Edge TPU, Ethos-U and most delegates plan their memory in advance. The "
               "stored shape shows 1 for a dynamic dimension, so graph viewers make the model look static.",
           .example = "`keras.Input((None, 4))`. With only the batch dynamic, Reshape, UpSampling2D and "
                      "Conv2DTranspose still bring in SHAPE, STRIDED_SLICE and PACK.",
           .remedy = "Export with a batch of 1 and fixed sizes, or pin them in the file with `--fix "
                     "--input-shape`. Move steps such as non-max suppression into the application."},
      .messages = {delegate_failure,
                   "only supports static-sized tensors",
                   "Input(s) and Output tensors must not be dynamic",
                   "Input(s) and Output tensors must have a defined shape",
                   "Non-constant <operand> tensor is not supported",
                   "Dynamic tensors are not supported ... tflite|lite|micro|subgraph|Node|delegate|TPU",
                   "Dynamic tensors are unsupported in tfmicro.",
                   "of subgraph 0 has dynamic tensor #5",
                   "IsConstantTensor(<name>) was not true",
                   "None is only supported in the 1st dimension.",
                   "Provide an input shape for input array",
                   "input_shapes must be defined for this model.",
                   "opcode 'SHAPE' ... Failed to get registration",
                   "Type INT32 (2) not supported. Node STRIDED_SLICE|PACK|SHAPE",
                   "if the input OP has a dynamic dimension ... TypeError ... NoneType",
                   "if the input OP has a dynamic dimension ... None values not supported",
                   "Shapes must be 1D sequences of concrete values of integer type",
                   "Attempted boolean conversion of traced array ... torch|litert|tflite",
                   "Constraints violated ... shapes|Dim|specialized ... torch",
                   "Input tensors contain a mix of static and dynamic shapes.",
                   "Dynamic shapes|dimensions are not supported ... tflite|lite|litert|delegate|Vela|TPU",
                   "num_input_elements != num_output_elements ... failed to prepare with status",
                   "Unsupported layer types: SHAPE"},
      .general_messages = {"Model failed in Tflite interpreter. ... Compilation|ensure",
                           "num_input_elements != num_output_elements"},
      .superseded_by = {error_at_its_operators},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::dynamic_shape_rule
