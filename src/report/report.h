#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lint/finding.h"
#include "ops/node.h"

namespace tqlint {

struct Subject;  // lint/subject.h

enum class Status {
  passed,
  failed,  ///< Findings failed the run.
  error    ///< tqlint could not do its job.
};

/// How a tensor of the quantized model is stored.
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

/// An input or output of the quantized model. Only outputs have figures.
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
};

/// Where one input's samples came from.
struct DataRow {
  bool is_evaluation = false;
  std::string input;
  std::string file;
  size_t samples = 0;
  std::vector<std::string> steps;
};

/// All that tqlint says about one model, in no particular format. Strings hold the user's bytes as they are.
struct Report {
  Status status = Status::passed;
  std::string error;
  std::string model;     ///< Paths, as the user gave them.
  std::string compared;  ///< A quantized model made elsewhere.
  std::string written;

  std::optional<size_t> operator_count;
  std::vector<Finding> findings;
  std::vector<std::string> remarks;  ///< What was skipped or left out, and why.

  std::vector<DataRow> data;
  std::optional<size_t> calibration_samples;
  std::optional<size_t> evaluation_samples;
  bool measured_on_calibration = false;

  std::vector<LayerRow> layers;
  std::vector<PortRow> inputs;
  std::vector<PortRow> outputs;
  std::optional<size_t> float_bytes;
  std::optional<size_t> quantized_bytes;

  std::shared_ptr<const Subject>
      subject;  ///< The graphs and the data, for formats that draw them. May be null.
};

}  // namespace tqlint
