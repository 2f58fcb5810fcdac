#include "job/summary.h"

#include <algorithm>

#include "lint/verdict.h"
#include "measure/reals.h"
#include "model/layer_name.h"

namespace tqlint {
namespace {

Encoding encoding_of(const Tensor& tensor) {
  const bool is_scaled = tensor.is_quantized() && is_real_valued(tensor);
  return {tensor.type, is_scaled ? std::optional(affine_of(tensor)) : std::nullopt};
}

std::optional<double> sqnr_of(const Deviation& deviation) {
  return deviation.count > 0 ? std::optional(deviation.sqnr_db()) : std::nullopt;
}

std::optional<double> share(size_t part, size_t whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

size_t add_data(std::span<const Samples> all, bool is_evaluation, Report& report) {
  size_t total = 0;
  for (const Samples& samples : all) {
    const Dataset& data = *samples.data;
    total += data.size();
    for (const Feed& feed : data.feeds()) {
      if (data.usable() && !feed.file.empty()) {
        report.data.push_back({is_evaluation, feed.port.name, feed.file, data.size(), feed.steps});
      }
    }
    for (std::string& remark : data.remarks()) {
      if (std::ranges::count(report.remarks, remark) == 0) {
        report.remarks.push_back(std::move(remark));
      }
    }
  }
  return total;
}

void add_layers(const Subject& subject, Report& report) {
  const Model& model = subject.quantized.model;
  for (const LayerMeasurement& layer : subject.measurements.layers) {
    const int subgraph = layer.op.subgraph;
    const Operator& op = model.op(layer.op);
    const Tensor& tensor = model.tensor({subgraph, layer.tensor});
    LayerRow row{.op = layer.op,
                 .type = name_of(op),
                 .layer = layer_name(model.subgraphs[subgraph], op),
                 .tensor = tensor.name,
                 .encoding = encoding_of(tensor),
                 .is_conversion = op.code == OpCode::QUANTIZE || op.code == OpCode::DEQUANTIZE,
                 .sqnr_db = sqnr_of(layer.accumulated),
                 .local_sqnr_db = sqnr_of(layer.local)};
    if (op.origin.exists()) {
      row.source_operator = op.origin.index;
      row.layer = layer_name(subject.model.subgraphs[op.origin.subgraph], subject.model.op(op.origin));
    }
    report.layers.push_back(std::move(row));
  }
}

PortRow port_row(const Model& model, const std::string& signature, const Port& port) {
  const Tensor& tensor = model.tensor(port.tensor);
  const bool has_open_sizes = tensor.shape_signature.size() == tensor.shape.size();
  return {.signature = signature,
          .name = port.name,
          .tensor = tensor.name,
          .shape = has_open_sizes ? tensor.shape_signature : tensor.shape,
          .encoding = encoding_of(tensor)};
}

void add_figures(const OutputMeasurement& output, PortRow& row) {
  const Choices& choices = output.choices;
  row.sqnr_db = sqnr_of(output.deviation);
  if (row.sqnr_db) {
    row.centred_sqnr_db = output.deviation.centred_sqnr_db();
  }
  row.agreement = share(choices.agreed, choices.count);
  row.float_top1 = share(choices.right_in_float, choices.labelled);
  row.top1 = share(choices.right(), choices.labelled);
}

void add_ports(const Subject& subject, Report& report) {
  const Model& model = subject.quantized.model;
  const std::vector<Entry> entries = entries_of(model);
  for (const Entry& entry : entries) {
    const std::string signature = entries.size() > 1 ? entry.key : "";
    for (const Port& port : entry.inputs) {
      report.inputs.push_back(port_row(model, signature, port));
    }
    for (const Port& port : entry.outputs) {
      report.outputs.push_back(port_row(model, signature, port));
    }
  }
  for (size_t i = 0; i < subject.measurements.outputs.size(); ++i) {
    add_figures(subject.measurements.outputs[i], report.outputs.at(i));
  }
}

}  // namespace

void summarize(const Subject& subject, Report& report) {
  report.findings = reported_findings(subject);
  if (!subject.model.subgraphs.empty()) {
    report.operator_count = operator_places(subject.model).size();
  }
  if (!subject.calibration.empty()) {
    report.calibration_samples = add_data(subject.calibration, false, report);
  }
  add_data(subject.evaluation, true, report);
  if (subject.measurements.samples > 0) {
    report.evaluation_samples = subject.measurements.samples;
    report.measured_on_calibration = subject.evaluation.empty();
  }
  if (!subject.quantized.model.subgraphs.empty()) {
    report.quantized_bytes = subject.quantized_bytes;
    add_layers(subject, report);
    add_ports(subject, report);
  }
}

}  // namespace tqlint
