#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "measure/output_kind.h"
#include "normalization/moved.h"
#include "ops/node.h"
#include "target/micro/kernel_arenas.h"

namespace tqlint {

class Stages;         // lint/stage_set.h
struct Measurements;  // measure/measurements.h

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
  std::optional<TensorType> weights;  ///< Of a dynamic-range or 4-bit layer.
  bool is_conversion = false;         ///< A QUANTIZE or DEQUANTIZE.
  bool is_inserted = false;  ///< A conversion that the user's model lacks. Its source is what it serves.
  std::optional<double> sqnr_db;
  std::optional<double> local_sqnr_db;
  std::optional<size_t> samples;  ///< That those two are from, if it is not all.
};

/// An output's error over some steps of each recording, counted from 0.
struct DriftRow {
  size_t first_step = 0;
  size_t last_step = 0;
  double sqnr_db = 0;
};

/// The accuracy on the samples of one class.
struct ClassRow {
  std::string name;
  size_t samples = 0;
  double float_top1 = 0;
  double top1 = 0;
};

/// An input or output of the quantized model or, where there is none, of the model that was linted. Only
/// outputs have figures.
struct PortRow {
  std::string signature;  ///< Empty unless the model has several.
  std::string name;
  std::string tensor;
  Shape shape;  ///< -1 marks an open dimension.
  Encoding encoding;
  std::optional<Standardization> standardization;  ///< What the application must do to its features.

  std::optional<OutputKind> kind;
  std::optional<double> sqnr_db;
  std::optional<double> centred_sqnr_db;
  std::string worst_part;  ///< Empty unless some part of it fares worse than the whole.
  std::optional<double> worst_part_sqnr_db;
  std::optional<double> agreement;
  std::optional<double> float_top1;
  std::optional<double> top1;
  std::optional<double> iou;
  std::optional<double> boxes_kept;
  std::optional<double> float_metric;
  std::optional<double> metric;
  std::optional<double> cosine;  ///< These two are an embedding's.
  std::optional<double> neighbours_kept;
  std::optional<size_t> boxes;  ///< That the float model finds.
  std::optional<double> mean_error;
  std::optional<double> worst_error;
  std::vector<ClassRow> worst_classes;  ///< The few that lose most to quantization, worst first.
  std::vector<DriftRow> drift;

  /// For each of `compared_figures` by its name, its values with each fold of the samples left out in turn.
  std::map<std::string, std::vector<double>> jackknife;

  /// As the options call it: with `SIGNATURE:` in front where there are several.
  std::string full_name() const { return signature.empty() ? name : signature + ":" + name; }
};

/// What a figure counts in, which decides how it is rounded and shown.
enum class Unit { none, whole_number, float32, decibels, share, cosine, of_output, bytes };

struct OutputFigure {
  const char* key;  ///< In the JSON report.
  Unit unit;
  std::optional<double> PortRow::* value;
};

inline constexpr auto output_figures = std::to_array<OutputFigure>({
    {"sqnr_db", Unit::decibels, &PortRow::sqnr_db},
    {"centred_sqnr_db", Unit::decibels, &PortRow::centred_sqnr_db},
    {"worst_part_sqnr_db", Unit::decibels, &PortRow::worst_part_sqnr_db},
    {"agreement", Unit::share, &PortRow::agreement},
    {"float_top1", Unit::share, &PortRow::float_top1},
    {"top1", Unit::share, &PortRow::top1},
    {"iou", Unit::share, &PortRow::iou},
    {"boxes_kept", Unit::share, &PortRow::boxes_kept},
    {"cosine", Unit::cosine, &PortRow::cosine},
    {"neighbours_kept", Unit::share, &PortRow::neighbours_kept},
    {"mean_error", Unit::of_output, &PortRow::mean_error},
    {"worst_error", Unit::of_output, &PortRow::worst_error},
    {"float_metric", Unit::share, &PortRow::float_metric},
    {"metric", Unit::share, &PortRow::metric},
});

/// An operator of the quantized model that the device cannot run, or that its accelerator leaves to the CPU.
struct ObstacleRow {
  Place source;  ///< In the user's file. None for a conversion.
  std::string type;
  std::string layer;
  std::string reason;
};

/// How the quantized model suits a target other than LiteRT.
struct TargetFigures {
  std::string name;  ///< As --target spells it.
  std::string device;
  size_t operator_count = 0;
  std::vector<ObstacleRow> obstacles;
  std::optional<double> accelerated_share;
  std::vector<std::string> operators;  ///< Those that TFLite Micro's resolver must hold.
  std::vector<std::string> resolver;
  std::optional<size_t> arena_bytes;
  std::string arena_peak;  ///< The layer at which the most is in use.
  std::optional<size_t> cmsis_nn_scratch_bytes;
  std::vector<KernelArena> kernel_arenas;
};

/// What a report states about a model besides its findings, and a baseline remembers.
struct Figures {
  std::vector<LayerRow> layers;
  std::vector<PortRow> inputs;
  std::vector<PortRow> outputs;
  std::vector<PortRow> end_to_end;  ///< The outputs of the tail behind an extracted subgraph, run in float.
  std::optional<TargetFigures> target;
  std::optional<size_t> float_bytes;  ///< Of the user's file.
  std::optional<size_t> quantized_bytes;
  std::map<std::string, double> arithmetic;  ///< The share of the multiply-adds that is in "int8", and so on.
};

/// As many of them as the run has worked out.
Figures figures_of(const Stages& stages);

/// With the outputs' scores, such as top-1, from other measurements of the same model.
Figures with_scores_from(const Measurements& measurements, Figures figures);

}  // namespace tqlint
