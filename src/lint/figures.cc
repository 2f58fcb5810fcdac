#include "lint/figures.h"

#include "base/error.h"
#include "lint/subject.h"
#include "measure/reals.h"
#include "model/layer_name.h"

namespace tqlint {
namespace {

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

void add_layers(const Subject& subject, Figures& figures) {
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
    figures.layers.push_back(std::move(row));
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

}  // namespace

Figures figures_of(const Subject& subject) {
  Figures figures;
  if (subject.model.subgraphs.empty()) {
    return figures;
  }
  figures.float_bytes = subject.model_bytes;
  if (subject.quantized.model.subgraphs.empty()) {
    add_ports(subject.model, figures);
    return figures;
  }
  figures.quantized_bytes = subject.quantized_bytes;
  add_layers(subject, figures);
  add_ports(subject.quantized.model, figures);
  for (size_t i = 0; i < subject.measurements.outputs.size(); ++i) {
    add_figures(subject.measurements.outputs[i], figures.outputs.at(i));
  }
  return figures;
}

}  // namespace tqlint
