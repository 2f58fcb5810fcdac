#include "driver/remarks.h"

#include <algorithm>

#include "base/text.h"
#include "board/examine.h"
#include "dataset/metadata.h"
#include "lint/context.h"
#include "measure/damage.h"
#include "model/quantized.h"
#include "normalization/moved.h"
#include "optimize/blame/diagnosis.h"
#include "optimize/split.h"
#include "rules/support/operators.h"

namespace tqlint {
namespace {

std::string extraction_remark(const Extraction& extraction) {
  const auto size_of = [](const Model& piece) { return counted(operator_places(piece).size(), "operator"); };
  std::vector<std::string> parts;
  if (extraction.head) {
    parts.push_back(fmt::format("a head of {} (--save-head)", size_of(*extraction.head)));
  }
  if (extraction.tail) {
    parts.push_back(fmt::format("a tail of {} (--save-tail)", size_of(*extraction.tail)));
  }
  return fmt::format(
      "Extracted a subgraph of {}.{}", size_of(extraction.body),
      parts.empty() ? "" : fmt::format(" The application must do the rest: {}.", listed(parts)));
}

/// The inputs and outputs that the user's metadata describes and the prepared model lacks.
std::vector<std::string> lost_descriptions(const Prepared& stage) {
  const Declarations declarations(stage.model);
  const std::vector<Entry> entries = entries_of(stage.prepared);
  const auto lacks = [](const std::vector<Port>& ports, const Port& port) {
    return std::ranges::count(ports, port.name, &Port::name) == 0;
  };
  std::vector<std::string> lost;
  for (size_t i = 0; const Entry& before : entries_of(stage.model)) {
    const Entry& now = entries.at(i++);
    for (const Port& port : before.inputs) {
      if (declarations.input(port.tensor) != nullptr && lacks(now.inputs, port)) {
        lost.push_back("input " + in_quotes(port.name));
      }
    }
    for (const Port& port : before.outputs) {
      if (declarations.output(port.tensor) != nullptr && lacks(now.outputs, port)) {
        lost.push_back("output " + in_quotes(port.name));
      }
    }
  }
  return lost;
}

void add_avoided_traps(const Prepared& stage, Remarks& remarks) {
  for (const AvoidedTrap& avoided : stage.deployed->avoided_traps) {
    const Trap& trap = *avoided.trap;
    remarks.push_back(fmt::format(
        "For {}, {}{} is written {}, because {}. That changes no result, and --ignore {} leaves it as it is.",
        name_of(trap.kernels), operator_text(stage.model, avoided.operators.front()),
        and_more(avoided.operators.size(), "operator"), avoided.form, trap.condition,
        rule_for(trap.kernels)));
  }
  if (stage.deployed->pins_batch) {
    remarks.emplace_back("For that, its dynamic batch size is pinned to 1, which is what TFLite Micro runs.");
  }
}

void add_draft(const Prepared& stage, const Job& job, Remarks& remarks) {
  if (stage.edits.fused_activations > 0 && !job.settings.data.empty()) {
    remarks.push_back(fmt::format("Fused {} into the layer before, which changes no result.",
                                  counted(stage.edits.fused_activations, "activation")));
  }
  for (const Place input : stage.wants_quantizing ? stage.pixel_inputs : std::vector<Place>()) {
    remarks.push_back(
        fmt::format("Input {} takes pixels as they are: its scale is from the model's metadata.",
                    in_quotes(stage.prepared.tensor(input).name)));
  }
  if (const std::vector<std::string> lost = lost_descriptions(stage); !lost.empty()) {
    remarks.push_back(fmt::format(
        "The metadata no longer describes {}, and gives new inputs and outputs only a name. MediaPipe Tasks "
        "finds no labels, anchors or preprocessing for those.",
        listed_briefly(lost)));
  }
  if (job.task == Task::check && !stage.wants_quantizing) {  // Otherwise those of the file itself are told.
    add_avoided_traps(stage, remarks);
  }
}

/// What is and is not an integer in a dynamic-range file.
std::string dynamic_range_remark(const Layout& layout) {
  size_t unpacked = 0;
  size_t layers = 0;
  for (const Place op : operator_places(layout.draft)) {
    const int input = layout.draft.op(op).input(0);
    unpacked += static_cast<size_t>(layout.draft.op(op).code == OpCode::DEQUANTIZE && input != absent &&
                                    layout.draft.tensor({op.subgraph, input}).is_constant());
  }
  for (const std::vector<Precision>& row : layout.precisions) {
    layers +=
        std::ranges::count_if(row, [](const Precision& precision) { return precision.scheme.is_dynamic(); });
  }
  return fmt::format(
      "The model is dynamic-range: {} integer weights, and all other operators are float.{}",
      counted(layers, "layer has", "layers have"),
      unpacked == 0
          ? ""
          : fmt::format(" LiteRT turns {} back into float as it loads the file, for lack of a good kernel.",
                        counted(unpacked, "tensor of weights", "tensors of weights")));
}

void add_captures(const Captures& captures, const Settings& settings, Remarks& remarks) {
  for (const std::vector<Capture>* side : {&captures.inputs, &captures.outputs}) {
    for (const Capture& capture : *side) {
      remarks.push_back(fmt::format("Read {} of '{}' from {}, as {}.{}", counted(capture.samples, "sample"),
                                    capture.port.name, capture.file, capture.form,
                                    capture.samples > most_examined_samples
                                        ? fmt::format(" The first {} were examined.", most_examined_samples)
                                        : ""));
    }
  }
  if (settings.samples) {
    remarks.emplace_back(
        "--samples picks evenly from all the data, and the capture was compared with the first of those. "
        "Leave it out if the device ran the first samples of the file.");
  }
}

/// Names the layers of a compared model that could not be measured.
void add_unpaired_layers(const Measured& stage, bool is_damaged, Remarks& remarks) {
  constexpr size_t most_named = 5;
  const Quantized& quantized = *stage.deployed;
  std::vector<std::string> names;
  size_t count = 0;
  for (const LayerMeasurement& layer : stage.measurements.layers) {
    // One with an origin is an inner step of a layer that tqlint wrote as several operators.
    if (quantized.partners[{layer.op.subgraph, layer.tensor}] == absent &&
        !quantized.model.op(layer.op).origin.exists()) {
      ++count;
      std::string name = quoted_layer(quantized.model, layer.op);
      if (names.size() <= most_named && std::ranges::count(names, name) == 0) {
        names.push_back(std::move(name));
      }
    }
  }
  if (count == 0) {
    return;
  }
  if (names.size() > most_named) {
    names.back() = "others";
  }
  const bool is_doubtful = is_damaged && 2 * count > stage.measurements.layers.size();
  remarks.push_back(fmt::format(
      "{} no matching layer in the float model, and so no figures: {}.{}",
      counted(count, "layer has", "layers have"), listed(names),
      is_doubtful
          ? " Layers are matched by their weights. Check that both files are from the same training run."
          : ""));
}

/// What the measurements cannot tell.
void add_doubts(const Measured& stage, const Settings& settings, Remarks& remarks) {
  const bool is_damaged = !find_damage(stage.measurements, {}).empty();
  if (is_damaged && is_normalization_moved(stage.model) && settings.preprocessing.mean.empty()) {
    remarks.emplace_back(
        "The float model was written with --move-normalization. If the data is not standardized yet, that is "
        "the cause: pass the input's constants as --mean and --std.");
  }
  const auto lacks_boxes = [](const OutputMeasurement& output) {
    return output.kind == OutputKind::detection && output.predictions.count == 0;
  };
  if (std::ranges::any_of(stage.measurements.outputs, lacks_boxes)) {
    remarks.emplace_back(
        "The float model finds no box in these samples, so the detector is judged by SQNR alone. Give it "
        "images that show what it detects.");
  }
  // Rounding and clipping lose at most the whole signal.
  const auto seems_rescaled = [](const LayerMeasurement& layer) {
    return layer.local.noise > 2 * layer.local.signal;
  };
  if (stage.deployed->kind == DeployedModel::Kind::compared && !is_damaged &&
      std::ranges::any_of(stage.measurements.layers, seems_rescaled)) {
    remarks.emplace_back(
        "Some layers differ from the float model's by more than rounding explains. If the quantizer "
        "equalized their channels, as --fix does, their figures and any loss traced to them count that "
        "scaling as noise.");
  }
  add_unpaired_layers(stage, is_damaged, remarks);
}

}  // namespace

Remarks remarks_on(const SourceGraph& /*graph*/, const Job& /*job*/) {
  return {
      "The converter was not run, and may refuse more than this check knows. Check its .tflite file too."};
}

Remarks remarks_on(const Prepared& stage, const Job& job) {
  Remarks remarks;
  if (job.settings.extracts_subgraph()) {
    remarks.push_back(extraction_remark(*stage.edits.extraction));
  }
  if (const std::optional<ThreadLimit>& limit = stage.thread_limit) {
    remarks.push_back(fmt::format("Used {} in place of {}, to fit the {} of memory that {} leaves.",
                                  counted(limit->threads, "thread"), limit->asked_for,
                                  byte_count(limit->memory.left), limit->memory.name));
  }
  for (const Refusal& refusal : stage.edits.refusals) {
    remarks.push_back(fmt::format("Not fixed ({}): {}", refusal.rule, refusal.message));
  }
  if (stage.deployed->kind == DeployedModel::Kind::draft) {
    add_draft(stage, job, remarks);
  }
  return remarks;
}

Remarks remarks_on(const Sampled& stage, const Job& job) {
  if (job.settings.move_normalization && stage.edits.moved_scalings.empty() && stage.fits() &&
      !stage.failure) {
    return {"No integer input or output has a normalization that could be moved."};
  }
  return {};
}

Remarks remarks_on(const Calibrated& stage, const Job& job) {
  Remarks remarks;
  for (const SavedRanges& file : stage.merged_files) {
    if (!file.names_its_weights) {
      remarks.push_back(
          fmt::format("{} is of version 1, so it could not be checked against this model's weights. Save the "
                      "ranges again to have that checked.",
                      file.path));
    }
  }
  if (!stage.merged_files.empty()) {
    remarks.push_back(fmt::format("Ranges {} {}.",
                                  stage.calibration.empty() ? "come from" : "were merged with",
                                  listed(job.settings.ranges)));
  }
  return remarks;
}

Remarks remarks_on(const Optimized& stage, const Job& job) {
  if (!stage.lacks_samples) {
    return {};
  }
  return {fmt::format(
      "There are too few samples to {}, so that was not done. It takes {} distinct ones in --data{}.",
      job.settings.fix ? "tune the model" : "search for layers to widen", 2 * fewest_in_part,
      job.task == Task::fix ? "" : fmt::format(", and {} others to measure on", fewest_in_part))};
}

Remarks remarks_on(const Measured& stage, const Job& job) {
  Remarks remarks;
  add_avoided_traps(stage, remarks);
  if (stage.deployed->layout && stage.config.scheme.is_dynamic()) {
    remarks.push_back(dynamic_range_remark(*stage.deployed->layout));
  }
  if (first_quantized_operator(stage.model).exists()) {
    remarks.emplace_back(
        "Every figure is relative to this file, whose weights were quantized already. What it had lost "
        "against the float original is not counted.");
  }
  if (stage.captures) {
    add_captures(*stage.captures, job.settings, remarks);
  }
  if (stage.measured_on.empty()) {
    remarks.emplace_back(
        "The quantized model was not measured, for lack of samples. Pass --eval PATH to see what it lost.");
  }
  if (stage.misleading_samples > 0) {
    remarks.push_back(fmt::format(
        "The {} alone are unlike the rest, so the figures are from all the samples. Tuning saw some of "
        "those, so new data may do worse.",
        counted(stage.misleading_samples, "held-out sample")));
  }
  if (const std::vector<std::string>& numbers = stage.outliers_left_out; !numbers.empty()) {
    remarks.push_back(
        fmt::format("The figures leave out {} ({}) with over eight times the usual range, which would "
                    "hide how much the rest lose. If only such samples matter, measure on them alone.",
                    counted(numbers.size(), "outlier sample"), listed_briefly(numbers, 10)));
  }
  if (stage.is_fallback) {
    remarks.push_back(fmt::format("The model passes as it is, but failed after {}, so that was dropped.",
                                  job.settings.fix ? "tuning" : "the search for mixed precision"));
  }
  if (stage.original_fails) {
    remarks.emplace_back("The original does not run, so outputs are compared with the repaired float model.");
  }
  add_doubts(stage, job.settings, remarks);
  return remarks;
}

Remarks remarks_on(const Diagnosed& stage, const Job& /*job*/) {
  if (stage.diagnosis && stage.diagnosis->is_hidden_by_refit) {
    return {
        "Tuning adjusted the weights together, so the loss cannot be traced to one layer. Run without --fix "
        "to see where it is."};
  }
  return {};
}

}  // namespace tqlint
