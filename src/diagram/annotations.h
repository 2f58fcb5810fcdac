#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagram/boxes.h"
#include "model/links.h"
#include "report/report.h"

namespace tqlint::diagram {

/// What a report says of one operator of the user's model. Findings are indices into the report's.
struct Annotation {
  std::string layer;
  std::vector<int> findings;
  std::vector<int> covered_by;     ///< Findings that stand elsewhere, and whose cause shows here too.
  std::optional<double> own_db;    ///< The worst among the quantized operators that it became.
  std::optional<TensorType> type;  ///< What it computes in once quantized, if that is float32 or int16.
  std::string cpu_reason;          ///< Why the accelerator leaves it to the CPU, if it does.
  bool unpacks_weights = false;
  int box = absent;

  bool stays_float() const { return type == TensorType::FLOAT32; }
};

/// A report laid over the user's model. The report must outlive it.
struct AnnotatedModel {
  const Report* report = nullptr;
  Model model;  ///< With no subgraphs if the report has no graph.
  std::vector<Links> links;
  std::vector<std::vector<Annotation>> operators;
  std::vector<LayerBox> boxes;
  std::map<Place, std::vector<int>>
      ports;                  ///< Each tensor that an application feeds or reads, with its findings.
  std::vector<int> unplaced;  ///< Findings about the model or the data as a whole.

  const Annotation& at(Place op) const { return operators[op.subgraph][op.index]; }
  Annotation& at(Place op) { return operators[op.subgraph][op.index]; }
  const Finding& finding(int index) const { return report->findings[index]; }
};

AnnotatedModel annotate(const Report& report);

/// The operator of the user's model that a row of the report's layers stands for, if any.
Place source_of(const Report& report, const LayerRow& layer);

}  // namespace tqlint::diagram
