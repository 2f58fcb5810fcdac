#include "report/baseline_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "model/foreign.h"
#include "report/writers.h"

namespace tqlint {
namespace {

using ReadJson = nlohmann::json;

template <class T>
std::optional<T> optional_at(const ReadJson& object, const char* key) {
  return object.contains(key) ? std::optional(object.at(key).get<T>()) : std::nullopt;
}

std::optional<size_t> count_at(const ReadJson& report, const char* key, const char* inner_key) {
  const ReadJson inner = report.value(key, ReadJson::object());
  if (inner.contains(inner_key) && !inner.at(inner_key).is_number_unsigned()) {
    fail("{}.{} is no count", key, inner_key);
  }
  return optional_at<size_t>(inner, inner_key);
}

TensorType type_named(const std::string& name) {
  for (int code = 0; code <= INT8_MAX; ++code) {
    if (name_of(static_cast<TensorType>(code)) == name) {
      return static_cast<TensorType>(code);
    }
  }
  fail("'{}' is no type", name);
}

Severity severity_named(const std::string& name) {
  for (const Severity severity : {Severity::note, Severity::warning, Severity::error}) {
    if (name_of(severity) == name) {
      return severity;
    }
  }
  fail("'{}' is no severity", name);
}

Encoding encoding_from(const ReadJson& row) {
  Encoding encoding{type_named(row.at("dtype"))};
  if (row.contains("scale")) {
    if (!(std::abs(row.at("scale").get<double>()) <= std::numeric_limits<float>::max())) {
      fail("a scale is too large for a float");
    }
    encoding.affine = Affine{row.at("scale"), row.at("zero_point")};
  }
  return encoding;
}

std::vector<LayerRow> layers_from(const ReadJson& report) {
  std::vector<LayerRow> layers;
  for (const ReadJson& row : report.value("layers", ReadJson::array())) {
    layers.push_back({.type = row.at("type"),
                      .layer = row.value("layer", ""),
                      .tensor = row.value("tensor", ""),
                      .encoding = encoding_from(row),
                      .local_sqnr_db = optional_at<double>(row, "local_sqnr_db")});
  }
  return layers;
}

std::vector<PortRow> ports_from(const ReadJson& report, const char* key) {
  std::vector<PortRow> ports;
  for (const ReadJson& row : report.value(key, ReadJson::array())) {
    ports.push_back({.signature = row.value("signature", ""),
                     .name = row.at("name"),
                     .shape = row.at("shape").get<Shape>(),
                     .encoding = encoding_from(row),
                     .jackknife = row.value("jackknife", decltype(PortRow::jackknife){})});
    for (const OutputFigure& figure : output_figures) {
      ports.back().*figure.value = optional_at<double>(row, figure.key);
    }
  }
  return ports;
}

std::optional<TargetFigures> target_from(const ReadJson& report) {
  if (!report.contains("target")) {
    return std::nullopt;
  }
  const ReadJson& target = report.at("target");
  return TargetFigures{.name = target.at("name"),
                       .operators = target.value("operators", std::vector<std::string>{}),
                       .arena_bytes = count_at(report, "target", "arena_bytes")};
}

/// A report that records no causes names the budget that was missed only in the message.
std::map<std::string, double> limits_named_in(const std::string& message) {
  std::map<std::string, double> limits;
  for (const std::string option : {"min-sqnr", "max-drop"}) {
    const std::string lead = fmt::format(", and --{} is ", option);
    if (const size_t start = message.find(lead); start != std::string::npos) {
      const char* const end = message.data() + message.size();
      std::from_chars(message.data() + start + lead.size(), end, limits[option]);
    }
  }
  return limits;
}

Finding finding_from(const ReadJson& row) {
  Finding finding{.severity = severity_named(row.at("severity")),
                  .message = row.at("message"),
                  .layer = row.at("location").value("layer", ""),
                  .rule = row.at("rule"),
                  .other_layers = row.at("location").value("other_layers", std::vector<std::string>{}),
                  .fingerprint = row.at("fingerprint")};
  finding.causes = row.value("causes", finding.causes);
  finding.limits =
      row.contains("causes") ? row.value("limits", finding.limits) : limits_named_in(finding.message);
  return finding;
}

void add_findings(const ReadJson& rows, Baseline& baseline) {
  for (const ReadJson& row : rows) {
    baseline.findings.push_back(finding_from(row));
    baseline.records_causes = baseline.records_causes && row.contains("causes");
  }
}

Baseline baseline_from(const ReadJson& report, const std::string& path) {
  if (!report.value("inputs", ReadJson::array()).empty() && !report.contains("bytes")) {
    fail("it has inputs but no \"bytes\", without which nothing would be compared");
  }
  Baseline baseline{.file = path,
                    .model = report.at("model"),
                    .figures = {.layers = layers_from(report),
                                .inputs = ports_from(report, "inputs"),
                                .outputs = ports_from(report, "outputs"),
                                .end_to_end = ports_from(report, "end_to_end"),
                                .target = target_from(report),
                                .float_bytes = count_at(report, "bytes", "float"),
                                .quantized_bytes = count_at(report, "bytes", "quantized")},
                    .evaluation_samples = count_at(report, "samples", "evaluation")};
  add_findings(report.at("findings"), baseline);
  add_findings(report.value("superseded", ReadJson::array()), baseline);
  return baseline;
}

std::vector<Baseline> baselines_from(std::string_view text, const std::string& path) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("it is UTF-16");
  }
  // Copying a value recurses, so nesting that no report has is turned away as it is read.
  const auto limit_depth = [](int depth, ReadJson::parse_event_t /*event*/, ReadJson& /*value*/) {
    constexpr int deepest = 32;
    if (depth > deepest) {
      fail("it is nested too deeply");
    }
    return true;
  };
  const ReadJson document = ReadJson::parse(text, limit_depth);
  if (!document.is_object() || !document.contains("schema_version") || !document.contains("status")) {
    fail("it is JSON, but no report of tqlint's");
  }
  if (document.at("schema_version") != report_schema_version) {
    fail("its schema_version is not {}, the only one that this tqlint reads", report_schema_version);
  }
  std::vector<Baseline> baselines;
  for (const ReadJson& report :
       document.contains("models") ? document.at("models") : ReadJson::array({document})) {
    if (report.at("status") != "error") {
      baselines.push_back(baseline_from(report, path));
    }
  }
  if (baselines.empty()) {
    fail("the run that wrote it could not do its job");
  }
  return baselines;
}

}  // namespace

bool is_json_report(std::string_view text) {
  const ReadJson report = ReadJson::parse(text, nullptr, false);
  return report.contains("schema_version") && report.contains("status") &&
         (report.contains("findings") || report.contains("models") || report.contains("error"));
}

std::vector<Baseline> read_baselines(const std::string& path) {
  const Bytes content = map_json_file(path);
  std::string cause;
  try {
    return baselines_from(content.text(), path);
  } catch (const ReadJson::parse_error& error) {
    cause = fmt::format("it is not JSON, from byte {}", error.byte);
  } catch (const ReadJson::exception& error) {
    const std::string_view what = error.what();
    cause = what.substr(what.find("] ") + 2);
  } catch (const Error& error) {
    cause = error.what();
  }
  fail("{} cannot be a baseline: {}. Write one with --report FILE.json", path, cause);
}

}  // namespace tqlint
