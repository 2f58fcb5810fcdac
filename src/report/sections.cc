#include "report/sections.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/ranges.h>

#include "base/text.h"
#include "measure/measurements.h"
#include "ops/support/encoding.h"
#include "report/summary.h"
#include "report/wording.h"
#include "rewrite/recurrent_loop.h"

namespace tqlint {
namespace {

/// The real numbers that an encoding can hold.
std::string range_text(const Encoding& encoding) {
  if (!encoding.affine) {
    return "";
  }
  const Bounds<int32_t> bounds = bounds_of(encoding.type);
  const auto real = [&](int32_t stored) {
    return double{encoding.affine->scale} * (stored - encoding.affine->zero_point);
  };
  return fmt::format("{:.4g} to {:.4g}", real(bounds.low), real(bounds.high));
}

std::string offset_text(int32_t offset) {
  if (offset == 0) {
    return "";
  }
  return fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset));
}

std::string formula(const Encoding& encoding, bool is_input) {
  if (!encoding.affine) {
    return "";
  }
  const auto [scale, zero_point] = *encoding.affine;
  const Bounds<int32_t> bounds = bounds_of(encoding.type);
  if (is_input) {
    return fmt::format("q = clamp(round(x / {}){}, {}, {})", scale, offset_text(zero_point), bounds.low,
                       bounds.high);
  }
  return zero_point == 0 ? fmt::format("x = q * {}", scale)
                         : fmt::format("x = (q{}) * {}", offset_text(-zero_point), scale);
}

/// The formula worked for one value, three quarters of the way up the range, to test an application with.
std::string worked_example(const Encoding& encoding, bool is_input) {
  const Affine affine = *encoding.affine;
  const Bounds<int32_t> bounds = bounds_of(encoding.type);
  const int32_t stored = bounds.high - ((bounds.high - bounds.low) / 4);
  const double real = double{affine.scale} * (stored - affine.zero_point);
  if (!is_input) {
    return fmt::format("q = {} is x = {:.4g}", stored, real);
  }
  const std::string round_real = fmt::format("{:g}", std::stod(fmt::format("{:.2g}", real)));
  return fmt::format("x = {} is q = {}", round_real,
                     encode(std::strtof(round_real.c_str(), nullptr), affine, bounds));
}

void add_port(const PortRow& port, bool is_input, bool is_verbose, std::vector<std::string>& lines) {
  const Encoding& encoding = port.encoding;
  const std::string text = fmt::format("{} {}  {} {}", is_input ? "input " : "output", port.full_name(),
                                       name_of(encoding.type), to_string(port.shape));
  if (!encoding.affine) {
    lines.push_back(text + ", with no conversion");
  } else if (is_verbose) {
    lines.push_back(fmt::format("{}, scale {}, zero point {}, range {}", text, encoding.affine->scale,
                                encoding.affine->zero_point, range_text(encoding)));
    lines.push_back(
        fmt::format("       {}, so {}", formula(encoding, is_input), worked_example(encoding, is_input)));
  } else {
    lines.push_back(fmt::format("{}  {}", text, formula(encoding, is_input)));
  }
}

void add_interface(const Report& report, bool is_verbose, std::vector<ReportSection>& sections) {
  ReportSection ports{"Interface", "x is the float model's value, q the stored integer"};
  std::vector<ReportSection> constants;
  bool is_converted = report.quantized_bytes.has_value();
  for (const bool is_input : {true, false}) {
    for (const PortRow& port : is_input ? report.inputs : report.outputs) {
      add_port(port, is_input, is_verbose, ports.code);
      is_converted = is_converted || port.encoding.affine || port.standardization;
      if (port.standardization) {
        constants.push_back(
            {.title = "Standardization",
             .remark = fmt::format("of '{}': {}, along the last axis", port.full_name(),
                                   is_input ? "x = (feature - mean) / std" : "feature = x * std + mean"),
             .table = standardization_cells(*port.standardization)});
      }
    }
  }
  if (is_converted) {
    sections.push_back(std::move(ports));
    sections.insert(sections.end(), constants.begin(), constants.end());
  }
}

/// In the user's file, which has no number for an operator that tqlint added.
std::string number_of(const Report& report, const LayerRow& layer) {
  const auto origin = report.origins.find(layer.op);
  if (layer.is_inserted || (origin == report.origins.end() && !report.origins.empty())) {
    return "-";
  }
  return operator_number(report.origins.empty() ? layer.op : origin->second);
}

std::string types_of(const LayerRow& layer) {
  const std::string own = name_of(layer.encoding.type);
  return layer.weights ? fmt::format("{}, {} weights", own, name_of(*layer.weights)) : own;
}

/// Why the summary has a lower figure than the total of the layer that gives the output, if it has.
std::vector<std::string> summary_gap(const Report& report) {
  constexpr double noticeable_db = 3;
  if (report.judged.empty() || report.layers.empty()) {
    return {};
  }
  const JudgedOutput& worst = report.judged.front();
  if (!worst.least_db || worst.port.sqnr_db.value_or(worst.db) - worst.db < noticeable_db) {
    return {};
  }
  return {fmt::format("Unlike these totals, the summary's SQNR {}.",
                      worst.port.worst_part.empty() ? "does not count the mean as signal"
                                                    : "is that of the output's worst part")};
}

ReportSection every_operator(const Report& report) {
  ReportSection section{.title = "Layers",
                        .remark = "SQNR in dB, higher is better: the operator's own, and the total up to it",
                        .paragraphs = summary_gap(report),
                        .table = {{"op", "type", "layer", "dtype", "range", "scale", "own", "total", ""}},
                        .name_column = 2,
                        .first_figure = 4,
                        .is_whole = true,
                        .lists_operators = true};
  const std::vector<size_t> order = worst_first(report.layers);
  for (const LayerRow& layer : report.layers) {
    const std::optional<Affine>& affine = layer.encoding.affine;
    const bool is_worst =
        &layer == &report.layers[order.front()] && layer.local_sqnr_db.value_or(exact_db) < exact_db;
    section.table.push_back({number_of(report, layer), layer.type, layer.layer, types_of(layer),
                             range_text(layer.encoding), affine ? fmt::format("{:.3g}", affine->scale) : "",
                             decibel_text(layer.local_sqnr_db), decibel_text(layer.sqnr_db),
                             is_worst ? "< worst" : ""});
  }
  return section;
}

/// Keras puts the steps of a recurrent layer in a scope below it: "model/gru/gru_cell", "model/gru/while".
std::string authors_layer(const std::string& name) {
  size_t end = name.find("/while");
  for (const KerasCell& cell : keras_cells) {
    end = std::min(end, name.find(cell.scope));
  }
  return name.substr(0, end);
}

/// A row for each of the author's layers, with the figures of its worst operator.
ReportSection worst_layers(const Report& report) {
  ReportSection section{.title = "Worst layers",
                        .remark = "SQNR in dB, higher is better: the layer's own, and the total up to it",
                        .paragraphs = summary_gap(report),
                        .table = {{"op", "type", "layer", "dtype", "own", "total"}},
                        .name_column = 2,
                        .first_figure = 4};
  std::map<std::string, const LayerRow*> shown_as;  // A loop stands for what is in it.
  for (const LayerRow& layer : report.layers) {
    const LayerRow*& loop = shown_as[authors_layer(layer.layer)];
    loop = loop == nullptr && layer.type == "WHILE" ? &layer : loop;
  }
  for (const size_t i : worst_first(report.layers)) {
    const LayerRow& worst = report.layers[i];
    if (const auto layer = shown_as.extract(authors_layer(worst.layer))) {
      const LayerRow& named = layer.mapped() == nullptr ? worst : *layer.mapped();
      section.table.push_back({number_of(report, named), named.type, layer.key(), types_of(worst),
                               decibel_text(worst.local_sqnr_db), decibel_text(named.sqnr_db)});
    }
  }
  return section;
}

ReportSection data_section(const Report& report) {
  ReportSection section{"Data"};
  const bool was_stopped = report.status != Status::passed && !report.quantized_bytes;
  for (const DataRow& data : report.data) {
    const std::string_view use = data.is_evaluation ? "Measured on" : "Calibrated on";
    section.paragraphs.push_back(fmt::format("{} {}", was_stopped ? "Read" : use, source_text(data)));
  }
  if (report.measured_on == MeasuredOn::calibration) {
    section.paragraphs.emplace_back("Measured on the same samples. Pass --eval to measure on others.");
  } else if (report.measured_on == MeasuredOn::held_out) {
    section.paragraphs.push_back(held_out_text(report));
  }
  const size_t all = report.evaluation_samples.value_or(0);
  size_t fewest = all;
  for (const LayerRow& layer : report.layers) {
    fewest = std::min(fewest, layer.samples.value_or(all));
  }
  if (fewest < all) {
    section.paragraphs.push_back(fmt::format(
        "Outputs are measured on all of them, and each layer on enough to estimate its figures within "
        "{} dB: {} or more.",
        layer_tolerance_db, fewest));
  }
  if (report.tracing_samples) {
    section.paragraphs.push_back(fmt::format("Damage is traced on {} of them.", *report.tracing_samples));
  }
  return section;
}

/// The summary has the worst output.
ReportSection other_outputs(const Report& report) {
  ReportSection section{"Other outputs"};
  for (size_t i = 1; i < report.judged.size(); ++i) {
    const JudgedOutput& output = report.judged[i];
    section.paragraphs.push_back(fmt::format("'{}': {}", output.port.full_name(), accuracy_text(output)));
  }
  return section;
}

ReportSection changes_section(const BaselineSummary& baseline) {
  ReportSection section{.title = "Changes",
                        .remark = "since " + baseline.file,
                        .table = {{"part", "name", "what", "baseline", "now"}},
                        .name_column = 1,
                        .first_figure = 3};
  for (const Change* change : main_changes(baseline.changes)) {
    section.table.push_back(change_cells(*change));
  }
  for (const Finding& finding : baseline.resolved) {
    section.paragraphs.push_back(
        fmt::format("Resolved: {}{}", finding.rule, finding.layer.empty() ? "" : " at " + finding.layer));
  }
  return section;
}

}  // namespace

std::vector<ReportSection> sections_of(const Report& report, Detail detail) {
  std::vector<ReportSection> sections{data_section(report),
                                      detail.all_layers ? every_operator(report) : worst_layers(report)};
  if (detail.is_verbose) {
    sections.push_back(
        {"Outputs",
         "quantized against float; the limit applies to the SQNR without the mean, in the worst part",
         {},
         output_cells(report)});
    sections.push_back({"Worst classes", "those that lose most", {}, class_cells(report)});
    sections.push_back({"Drift", "SQNR in dB, with each model on its own state", {}, drift_cells(report)});
  } else {
    sections.push_back(other_outputs(report));
  }
  // Nobody deploys a model that failed, unless it was forced.
  if (detail.is_verbose || report.status == Status::passed || !report.written.empty()) {
    add_interface(report, detail.is_verbose, sections);
  }
  if (const auto& target = report.target; target && detail.is_verbose) {
    sections.push_back({.title = "Target",
                        .remark = target->device,
                        .paragraphs = target_paragraphs(*target),
                        .code = target->resolver});
  }
  if (report.baseline) {
    sections.push_back(changes_section(*report.baseline));
    sections.back().is_whole = detail.all_layers;
  }
  std::erase_if(sections, [](const ReportSection& section) { return section.empty(); });
  return sections;
}

}  // namespace tqlint
