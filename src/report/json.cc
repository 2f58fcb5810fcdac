#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/terminal.h"
#include "report/writers.h"

namespace tqlint {
namespace {

using Json = nlohmann::ordered_json;

void put(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) {
    object[key] = valid_utf8(text);
  }
}

void put(Json& object, const char* key, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    object[key].push_back(valid_utf8(text));
  }
}

void put(Json& object, const char* key, std::optional<size_t> count) {
  if (count) {
    object[key] = *count;
  }
}

/// The shortest decimal that reads back as the same float32.
Json shortest(float number) {
  return Json::parse(fmt::format("{}", number));
}

/// For figures in the user's units, whose size is not known.
double to_digits(double number, int digits) {
  return std::isfinite(number) ? Json::parse(fmt::format("{:.{}g}", number, digits)).get<double>() : 0;
}

/// Figures are rounded, so that reports differ only where something changed.
Json rounded(double figure, Unit unit) {
  const auto in_steps = [&](double per_unit) { return std::round(figure * per_unit) / per_unit; };
  switch (unit) {
    case Unit::decibels:
      return in_steps(1e2);
    case Unit::share:
      return in_steps(1e4);
    case Unit::cosine:
      return in_steps(1e5);
    case Unit::of_output:
      return to_digits(figure, 4);
    case Unit::float32:
      return shortest(static_cast<float>(figure));
    default:
      return std::llround(figure);
  }
}

void put(Json& object, const char* key, std::optional<double> figure, Unit unit) {
  if (figure) {
    object[key] = rounded(*figure, unit);
  }
}

void put(Json& object, const Encoding& encoding) {
  object["dtype"] = name_of(encoding.type);
  if (encoding.affine) {
    object["scale"] = shortest(encoding.affine->scale);
    object["zero_point"] = encoding.affine->zero_point;
  }
}

Json location_of(const Finding& finding) {
  const Location& location = finding.location;
  Json object = Json::object();
  if (location.op.exists() || location.tensor.exists()) {
    object["subgraph"] = location.op.exists() ? location.op.subgraph : location.tensor.subgraph;
  }
  if (location.op.exists()) {
    object["operator"] = location.op.index;
  }
  put(object, "tensor", finding.tensor_name);
  put(object, "layer", finding.layer);
  put(object, "other_layers", finding.other_layers);
  put(object, "file", location.file);
  put(object, "sample", location.sample);
  return object;
}

Json json_of(const Finding& finding) {
  Json object{{"rule", finding.rule},
              {"severity", name_of(finding.severity)},
              {"message", valid_utf8(finding.full_message())},
              {"help", valid_utf8(finding.full_help())}};
  put(object, "explains", finding.explains);
  object["fixable"] = finding.fixable;
  object["fingerprint"] = finding.fingerprint;
  object["causes"] = finding.causes;
  if (!finding.limits.empty()) {
    object["limits"] = finding.limits;
  }
  if (finding.is_in_baseline) {
    object["in_baseline"] = true;
  }
  object["location"] = location_of(finding);
  return object;
}

Json json_of(const SuppressedFinding& suppressed) {
  Json object = json_of(suppressed.finding);
  put(object, "reason", suppressed.reason);
  return object;
}

void put(Json& object, const char* key, Change::Aspect aspect, const Change::Value& value) {
  if (const std::string* text = std::get_if<std::string>(&value)) {
    object[key] = valid_utf8(*text);
  } else if (const double* number = std::get_if<double>(&value)) {
    put(object, key, *number, traits_of(aspect).unit);
  }
}

Json json_of(const Change& change) {
  Json object{{"part", name_of(change.part)}};
  put(object, "name", change.name);
  object["what"] = traits_of(change.aspect).key;
  put(object, "before", change.aspect, change.before);
  put(object, "after", change.aspect, change.after);
  return object;
}

Json json_of(const Fix& fix) {
  static constexpr std::array kinds{"graph", "data", "plan"};
  return {{"kind", kinds[static_cast<size_t>(fix.kind)]},
          {"rule", fix.rule},
          {"message", valid_utf8(fix.message)}};
}

Json json_of(const LayerRow& layer) {
  Json object{{"subgraph", layer.op.subgraph}, {"operator", layer.op.index}};
  if (layer.source_operator) {
    object["source_operator"] = *layer.source_operator;
  }
  object["type"] = valid_utf8(layer.type);
  object["tensor"] = valid_utf8(layer.tensor);
  put(object, "layer", layer.layer);
  put(object, layer.encoding);
  put(object, "sqnr_db", layer.sqnr_db, Unit::decibels);
  put(object, "local_sqnr_db", layer.local_sqnr_db, Unit::decibels);
  put(object, "samples", layer.samples);
  return object;
}

Json json_of(const Standardization& constants) {
  Json object;
  for (size_t i = 0; i < constants.mean.size(); ++i) {
    object["mean"].push_back(shortest(static_cast<float>(constants.mean[i])));
    object["std"].push_back(shortest(static_cast<float>(constants.deviation[i])));
  }
  put(object, "features", constants.features);
  return object;
}

Json json_of(const PortRow& port) {
  Json object{{"name", valid_utf8(port.name)}, {"tensor", valid_utf8(port.tensor)}};
  put(object, "signature", port.signature);
  object["shape"] = port.shape;
  put(object, port.encoding);
  if (port.standardization) {
    object["standardization"] = json_of(*port.standardization);
  }
  if (port.kind) {
    object["kind"] = name_of(*port.kind);
  }
  for (const auto& [key, unit, value] : output_figures) {
    put(object, key, port.*value, unit);
  }
  put(object, "worst_part", port.worst_part);
  put(object, "boxes", port.boxes);
  for (const ClassRow& worst : port.worst_classes) {
    Json row{{"name", valid_utf8(worst.name)}, {"samples", worst.samples}};
    put(row, "float_top1", worst.float_top1, Unit::share);
    put(row, "top1", worst.top1, Unit::share);
    object["worst_classes"].push_back(std::move(row));
  }
  for (const DriftRow& stretch : port.drift) {
    Json row{{"first_step", stretch.first_step}, {"last_step", stretch.last_step}};
    put(row, "sqnr_db", stretch.sqnr_db, Unit::decibels);
    object["drift"].push_back(std::move(row));
  }
  for (const auto& [name, figures] : port.jackknife) {
    for (const double figure : figures) {
      object["jackknife"][name].push_back(to_digits(figure, 5));
    }
  }
  return object;
}

Json json_of(const DataRow& data) {
  Json object{{"use", data.is_evaluation ? "evaluation" : "calibration"},
              {"input", valid_utf8(data.input)},
              {"file", valid_utf8(data.file)},
              {"samples", data.samples}};
  put(object, "preprocessing", data.steps);
  return object;
}

Json json_of(const ObstacleRow& obstacle) {
  Json object = Json::object();
  if (obstacle.source.exists()) {
    object["subgraph"] = obstacle.source.subgraph;
    object["source_operator"] = obstacle.source.index;
  }
  put(object, "type", obstacle.type);
  put(object, "layer", obstacle.layer);
  put(object, "reason", obstacle.reason);
  return object;
}

template <class Row>
void put_rows(Json& object, const char* key, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    object[key].push_back(json_of(row));
  }
}

void put_nested(Json& object, const char* key, const char* inner_key, std::optional<size_t> count) {
  if (count) {
    object[key][inner_key] = *count;
  }
}

Json json_of(const TargetFigures& target) {
  Json object{{"name", target.name}, {"device", target.device}, {"operator_count", target.operator_count}};
  put_rows(object, "obstacles", target.obstacles);
  put(object, "accelerated_share", target.accelerated_share, Unit::share);
  put(object, "operators", target.operators);
  put(object, "resolver", target.resolver);
  put(object, "arena_bytes", target.arena_bytes);
  put(object, "arena_peak", target.arena_peak);
  put(object, "cmsis_nn_scratch_bytes", target.cmsis_nn_scratch_bytes);
  for (const KernelArena& arena : target.kernel_arenas) {
    object["kernel_arena_bytes"][std::string(arena.name)] = arena.bytes;
  }
  return object;
}

Json json_of(const BaselineSummary& baseline) {
  Json object{{"file", valid_utf8(baseline.file)}};
  for (const Finding& finding : baseline.resolved) {
    Json row{
        {"rule", finding.rule}, {"message", finding.full_message()}, {"fingerprint", finding.fingerprint}};
    put(row, "layer", finding.layer);
    object["resolved"].push_back(std::move(row));
  }
  put_rows(object, "changes", baseline.changes);
  return object;
}

Json json_of(const Report& report) {
  Json object{{"schema_version", report_schema_version}, {"status", name_of(report.status)}};
  put(object, "error", report.error);
  if (report.next && report.status == Status::failed) {
    put(object, "next", report.next->passes() ? report.next->arguments : std::vector<std::string>());
    put(object, "tried", trials_text(*report.next));
  }
  put(object, "model", report.model);
  put(object, "compared", report.compared);
  put(object, "written", report.written);
  put(object, "configuration", report.configuration);
  put_nested(object, "samples", "calibration", report.calibration_samples);
  put_nested(object, "samples", "tuning", report.tuning_samples);
  put_nested(object, "samples", "evaluation", report.evaluation_samples);
  put_nested(object, "samples", "tracing", report.tracing_samples);
  if (report.evaluation_samples) {
    static constexpr std::array sources{"calibration", "evaluation", "held_out"};
    object["measured_on"] = sources.at(static_cast<size_t>(report.measured_on));
  }
  put_rows(object, "data", report.data);
  object["findings"] = Json::array();
  put_rows(object, "findings", report.findings);
  put_rows(object, "superseded", report.superseded);
  put_rows(object, "suppressed", report.suppressed);
  if (report.ignored_count > 0) {
    object["ignored"] = report.ignored_count;
  }
  put(object, "unanswered", report.unanswered);
  if (report.baseline) {
    object["baseline"] = json_of(*report.baseline);
  }
  put_rows(object, "fixes", report.fixes);
  put(object, "remarks", report.remarks);
  put_rows(object, "layers", report.layers);
  put_rows(object, "inputs", report.inputs);
  put_rows(object, "outputs", report.outputs);
  put_rows(object, "end_to_end", report.end_to_end);
  if (report.target) {
    object["target"] = json_of(*report.target);
  }
  for (const auto& [arithmetic, share] : report.arithmetic) {
    object["arithmetic"][arithmetic] = std::round(1e4 * share) / 1e4;
  }
  put_nested(object, "bytes", "float", report.float_bytes);
  put_nested(object, "bytes", "quantized", report.quantized_bytes);
  return object;
}

}  // namespace

std::string to_json(std::span<const Report> reports) {
  if (reports.size() == 1) {
    return json_safe_for_logs(json_of(reports.front()).dump(2)) + "\n";
  }
  Json document{{"schema_version", report_schema_version},
                {"status", name_of(worst_status(reports))},
                {"models", Json::array()}};
  for (const Report& report : reports) {
    document["models"].push_back(json_of(report));
  }
  return json_safe_for_logs(document.dump(2)) + "\n";
}

}  // namespace tqlint
