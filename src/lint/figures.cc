#include "lint/figures.h"

#include <algorithm>

#include "base/error.h"
#include "lint/changes.h"
#include "lint/stage_set.h"
#include "measure/damage.h"
#include "measure/reals.h"
#include "measure/usage.h"
#include "measure/workload.h"
#include "model/layer_name.h"
#include "model/width.h"
#include "ops/multiply_adds.h"
#include "ops/table.h"
#include "target/fit.h"
#include "target/micro/cmsis_nn.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// A conversion that quantization added has the origin of the operator that it serves.
bool is_inserted(const Model& original, const Operator& op) {
  return is_a(op, Category::conversion) && op.origin.exists() && original.op(op.origin).code != op.code;
}

/// As the user's file names it. Where that is only a loop's "while", the repair has put the layer before it.
std::string users_layer(const Model& users, const Model& model, Place place) {
  const Operator& op = model.op(place);
  std::string own = layer_name(model.subgraphs[place.subgraph], op);
  if (!op.origin.exists()) {
    return own;
  }
  std::string stored = layer_name(users.subgraphs[op.origin.subgraph], users.op(op.origin));
  return stored.starts_with("while") ? own : stored;
}

Encoding encoding_of(const Tensor& tensor) {
  try {
    const bool is_scaled = tensor.is_quantized() && is_real_valued(tensor);
    return {tensor.type, is_scaled ? std::optional(affine_of(tensor)) : std::nullopt};
  } catch (const Error&) {
    return {tensor.type};  // The user's own file may hold a scale that means nothing.
  }
}

std::optional<double> sqnr_of(const Deviation& deviation) {
  return deviation.count > 0 ? std::optional(deviation.sqnr_db()) : std::nullopt;
}

std::optional<double> share(size_t part, size_t whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

std::optional<TensorType> unusual_weights(const Subgraph& graph, const Operator& op, const Tensor& output) {
  if (op.input(1) == absent || !graph.tensors[op.input(1)].is_constant()) {
    return std::nullopt;
  }
  const TensorType type = graph.tensors[op.input(1)].type;
  const bool is_dynamic = type == TensorType::INT8 && output.type == TensorType::FLOAT32;
  return is_dynamic || is_packed(type) ? std::optional(type) : std::nullopt;
}

void add_layers(const Measured& stage, Figures& figures) {
  const Model& model = stage.deployed->model;
  for (const LayerMeasurement& layer : stage.measurements.layers) {
    const int subgraph = layer.op.subgraph;
    const Operator& op = model.op(layer.op);
    const Tensor& tensor = model.tensor({subgraph, layer.tensor});
    LayerRow row{.op = layer.op,
                 .type = name_of(op),
                 .layer = layer_name(model.subgraphs[subgraph], op),
                 .tensor = tensor.name,
                 .encoding = encoding_of(tensor),
                 .weights = unusual_weights(model.subgraphs[subgraph], op, tensor),
                 .is_conversion = is_a(op, Category::conversion),
                 .sqnr_db = sqnr_of(layer.accumulated),
                 .local_sqnr_db = sqnr_of(layer.local)};
    if (layer.skipped_samples > 0) {
      row.samples = stage.measurements.samples - layer.skipped_samples;
    }
    if (op.origin.exists()) {
      row.source_operator = op.origin.index;
      row.is_inserted = is_inserted(stage.model, op);
      row.layer = users_layer(stage.model, model, layer.op);
    }
    figures.layers.push_back(std::move(row));
  }
}

PortRow port_row(const Model& model, const std::string& signature, const Port& port) {
  const Tensor& tensor = model.tensor(port.tensor);
  const bool has_open_sizes = !tensor.shape_signature.empty();
  return {.signature = signature,
          .name = port.name,
          .tensor = tensor.name,
          .shape = has_open_sizes ? tensor.shape_signature : tensor.shape,
          .encoding = encoding_of(tensor)};
}

std::vector<ClassRow> worst_classes(const OutputMeasurement& output) {
  constexpr size_t most = 3;
  std::vector<ClassRow> rows;
  for (const auto& [name, predictions] : output.by_class) {
    if (predictions.lost > predictions.gained) {
      rows.push_back({name, predictions.labelled,
                      share(predictions.right_in_float, predictions.labelled).value(),
                      share(predictions.right(), predictions.labelled).value()});
    }
  }
  std::ranges::stable_sort(rows, {}, [](const ClassRow& row) { return row.top1 - row.float_top1; });
  rows.resize(std::min(rows.size(), most));
  return rows;
}

void add_figures(const OutputMeasurement& output, PortRow& row) {
  const Predictions& predictions = output.predictions;
  row.sqnr_db = sqnr_of(output.deviation);
  if (row.sqnr_db) {
    row.centred_sqnr_db = output.deviation.centred_sqnr_db();
  }
  if (const Quality quality = quality_of(output, {}); !quality.part.empty()) {
    row.worst_part = quality.part;
    row.worst_part_sqnr_db = quality.db;
  }
  row.kind = output.kind;
  if (output.kind == OutputKind::mask) {
    row.iou = share(predictions.agreed, predictions.count);
  } else if (output.kind == OutputKind::detection) {
    row.boxes = predictions.count;
    row.boxes_kept = share(predictions.agreed, predictions.count);
  } else if (output.kind == OutputKind::classes || output.kind == OutputKind::binary) {
    row.agreement = share(predictions.agreed, predictions.count);
    row.float_top1 = share(predictions.right_in_float, predictions.labelled);
    row.top1 = share(predictions.right(), predictions.labelled);
    row.worst_classes = worst_classes(output);
  } else if (output.deviation.count > 0) {
    row.mean_error = output.absolute_error / static_cast<double>(output.deviation.count);
    row.worst_error = output.worst_error;
  }
  row.cosine = output.similarity.mean_cosine();
  row.neighbours_kept = share(output.neighbours.agreed, output.neighbours.count);
  if (const MetricSums& metric = output.metric; metric.count > 0) {
    row.float_metric = metric.in_float / static_cast<double>(metric.count);
    row.metric = metric.quantized / static_cast<double>(metric.count);
  }
  for (const StepRange& steps : output.drift) {
    if (steps.deviation.count > 0) {
      row.drift.push_back({steps.first_step, steps.last_step, steps.deviation.sqnr_db()});
    }
  }
  for (const OutputMeasurement& replicate : output.jackknife) {
    PortRow without_fold;
    add_figures(replicate, without_fold);
    for (const auto& [aspect, figure] : compared_figures(without_fold)) {
      row.jackknife[std::string(traits_of(aspect).key)].push_back(figure);
    }
  }
}

void add_tail_ports(const Measured& stage, Figures& figures) {
  for (const Samples& samples : stage.measured_on) {
    const Tail* tail = samples.usage && samples.usage->tail ? &*samples.usage->tail : nullptr;
    for (const Port& port : tail != nullptr ? tail->entry.outputs : std::vector<Port>{}) {
      const bool has_several = stage.measured_on.size() > 1;
      figures.end_to_end.push_back(port_row(tail->model, has_several ? samples.entry.key : "", port));
    }
  }
}

/// Measurements list each entry's own outputs and its tail's together, and the figures list them apart.
void for_each_row(const Measurements& measurements, Figures& figures,
                  void (*fill)(const OutputMeasurement&, PortRow&)) {
  size_t own = 0;
  size_t of_tail = 0;
  for (const OutputMeasurement& output : measurements.outputs) {
    fill(output, output.is_end_to_end ? figures.end_to_end.at(of_tail++) : figures.outputs.at(own++));
  }
}

void add_measurements(const Measured& stage, Figures& figures) {
  if (!stage.measurements.outputs.empty()) {
    add_tail_ports(stage, figures);
  }
  for_each_row(stage.measurements, figures, add_figures);
}

void add_standardizations(const Prepared& stage, Figures& figures) {
  for (const MovedScaling& moved : stage.edits.moved_scalings) {
    for (PortRow& row : moved.side == Side::inputs ? figures.inputs : figures.outputs) {
      if (row.name == moved.port) {
        row.standardization = moved.constants;
      }
    }
  }
}

TargetFigures target_figures(const Prepared& stage, const Fit& fit) {
  const auto layer_at = [&](Place place) { return users_layer(stage.model, fit.model, place); };
  TargetFigures target{.name = std::string(traits_of(stage.config.device).name),
                       .device = fit.device,
                       .operator_count = operator_places(fit.model).size(),
                       .operators = fit.operators,
                       .resolver = fit.resolver};
  if (traits_of(stage.config.device).accelerator) {
    target.accelerated_share = 1 - share_of_arithmetic(fit.model, operators_on_cpu(fit));
  }
  for (const Obstacle& obstacle : fit.obstacles) {
    const Operator& op = fit.model.op(obstacle.op);
    const Place source = is_inserted(stage.model, op) ? Place{} : op.origin;
    target.obstacles.push_back({source, name_of(op), layer_at(obstacle.op), obstacle.reason});
  }
  if (fit.arena) {
    target.arena_bytes = fit.arena->bytes;
    target.cmsis_nn_scratch_bytes = cmsis_nn_scratch_bytes(fit.model);
    target.kernel_arenas = kernel_arenas(fit.model, fit.arena->bytes);
    target.arena_peak = fit.arena->peak.exists() ? layer_at(fit.arena->peak) : "";
  }
  return target;
}

void add_ports(const Model& model, Figures& figures) {
  const std::vector<Entry> entries = entries_of(model);
  for (const Entry& entry : entries) {
    const std::string signature = entries.size() > 1 ? entry.key : "";
    for (const Port& port : entry.inputs) {
      figures.inputs.push_back(port_row(model, signature, port));
    }
    for (const Port& port : entry.outputs) {
      figures.outputs.push_back(port_row(model, signature, port));
    }
  }
}

/// Whether there is a quantized file beside the user's.
bool has_quantized_twin(const Prepared& stage) {
  return stage.deployed->kind == DeployedModel::Kind::written ||
         stage.deployed->kind == DeployedModel::Kind::compared;
}

/// The one whose inputs and outputs the report lists.
const Model& reported_model(const Prepared& stage) {
  if (has_quantized_twin(stage)) {
    return stage.deployed->model;
  }
  return stage.edits.extraction ? stage.prepared : stage.model;
}

}  // namespace

Figures with_scores_from(const Measurements& measurements, Figures figures) {
  for_each_row(measurements, figures, [](const OutputMeasurement& output, PortRow& row) {
    PortRow scored;
    add_figures(output, scored);
    for (const OutputFigure& figure : output_figures) {
      if (figure.unit == Unit::share) {
        row.*figure.value = scored.*figure.value;
        row.jackknife[figure.key] = scored.jackknife[figure.key];
      }
    }
  });
  return figures;
}

Figures figures_of(const Stages& stages) {
  Figures figures;
  const std::shared_ptr<const Imported>& imported = stages.as<Imported>();
  const std::shared_ptr<const Prepared>& prepared = stages.as<Prepared>();
  if (imported) {
    figures.float_bytes = imported->file.size();
    add_ports(prepared ? reported_model(*prepared) : imported->model, figures);
  }
  if (!prepared) {
    return figures;
  }
  const DeployedModel& deployed = *prepared->deployed;
  if (deployed.fit) {
    figures.target = target_figures(*prepared, *deployed.fit);
  }
  if (has_quantized_twin(*prepared)) {
    figures.quantized_bytes = deployed.file.size();
    for (const auto& [arithmetic, share] : arithmetic_shares(deployed.model)) {
      figures.arithmetic.emplace(name_of(arithmetic), share);
    }
  }
  if (const std::shared_ptr<const Measured>& measured = stages.as<Measured>()) {
    add_layers(*measured, figures);
    add_measurements(*measured, figures);
  }
  add_standardizations(*prepared, figures);
  return figures;
}

}  // namespace tqlint
