#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ops/node.h"

namespace tqlint {

struct Subject;  // lint/subject.h

/// How a tensor is stored.
struct Encoding {
  TensorType type = TensorType::FLOAT32;
  std::optional<Affine> affine;
};

/// One output tensor of one operator of the quantized model.
struct LayerRow {
  Place op;
  std::optional<int> source_operator;  ///< In the user's float model.
  std::string type;
  std::string layer;
  std::string tensor;
  Encoding encoding;
  bool is_conversion = false;  ///< A QUANTIZE or DEQUANTIZE.
  std::optional<double> sqnr_db;
  std::optional<double> local_sqnr_db;
};

/// An input or output of the quantized model or, where there is none, of the model that was linted. Only
/// outputs have figures.
struct PortRow {
  std::string signature;  ///< Empty unless the model has several.
  std::string name;
  std::string tensor;
  Shape shape;  ///< -1 marks an open dimension.
  Encoding encoding;
  std::optional<double> sqnr_db;
  std::optional<double> centred_sqnr_db;
  std::optional<double> agreement;  ///< These three are shares, from 0 to 1.
  std::optional<double> float_top1;
  std::optional<double> top1;

  /// As the options call it: with `SIGNATURE:` in front where there are several.
  std::string full_name() const { return signature.empty() ? name : signature + ":" + name; }
};

/// What a report states about a model besides its findings, and a baseline remembers.
struct Figures {
  std::vector<LayerRow> layers;
  std::vector<PortRow> inputs;
  std::vector<PortRow> outputs;
  std::optional<size_t> float_bytes;  ///< Of the user's file.
  std::optional<size_t> quantized_bytes;
};

/// As many of them as the job has worked out.
Figures figures_of(const Subject& subject);

}  // namespace tqlint
