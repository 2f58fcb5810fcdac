#include "driver/board_files.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "board/c_text.h"
#include "board/examine.h"
#include "board/self_test.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

/// The file for each port of an entry that has one. A file with no name is for a model's only port.
std::map<size_t, std::string> files_for(const std::vector<Named<std::string>>& files, const Model& model,
                                        const Entry& entry, Side side) {
  const std::string_view option = side == Side::inputs ? "--captured-input" : "--captured-output";
  const std::vector<Port>& ports = side == Side::inputs ? entry.inputs : entry.outputs;
  const std::vector<LabelledPort> all = labelled_ports(model, side);
  std::map<size_t, std::string> found;
  for (const Named<std::string>& file : files) {
    check_port_name(option, file.name, model, side);
    if (file.name.empty() && all.size() > 1) {
      fail("{}: the model has {}, so say which this is, as in {}={}", option, all.size(),
           all.front().port.name, file.value);
    }
    for (size_t position = 0; position < ports.size(); ++position) {
      const bool is_meant = file.name.empty() || names_port(file.name, model, entry, ports[position]);
      if (is_meant && !found.emplace(position, file.value).second) {
        fail("{} is given more than once for '{}'", option, ports[position].name);
      }
    }
  }
  return found;
}

std::string remark_on(const Capture& capture) {
  return fmt::format("Read {} of '{}' from {}, as {}.{}", counted(capture.samples, "sample"),
                     capture.port.name, capture.file, capture.form,
                     capture.samples > most_examined_samples
                         ? fmt::format(" The first {} were examined.", most_examined_samples)
                         : "");
}

}  // namespace

std::vector<FeatureScaling> feature_scalings(const Subject& subject) {
  std::vector<FeatureScaling> scalings;
  for (const auto& [side, name, constants] : subject.moved_scalings) {
    const Entry entry = entries_of(subject.prepared).front();
    const std::vector<Port>& ports = side == Side::inputs ? entry.inputs : entry.outputs;
    scalings.push_back(
        {.side = side,
         .subgraph = entry.subgraph,
         .position = static_cast<size_t>(std::ranges::find(ports, name, &Port::name) - ports.begin()),
         .mean = {constants.mean.begin(), constants.mean.end()},
         .deviation = {constants.deviation.begin(), constants.deviation.end()},
         .features = constants.features});
  }
  return scalings;
}

void write_model_file(const std::string& path, const EmbeddedModel& model) {
  if (!is_c_array(path)) {
    write_file(path, model.file.view());
    return;
  }
  const std::string text = c_array_of(model, path);
  write_file(path, std::as_bytes(std::span(text)));
}

void save_self_test(const Settings& settings, const Subject& subject, Report& report) {
  const std::string& path = settings.save_self_test;
  if (path.empty()) {
    return;
  }
  const SelfTest test = make_self_test(subject.prepared, subject.quantized, subject.measured_on(),
                                       rounding_of(subject.recipe.device), subject.workers);
  write_file(path, self_test_file(test, path).view());
  report.remarks.push_back(fmt::format("Saved a self-test of {} ({}) to {}.",
                                       counted(test.numbers.size(), "sample"), fmt::join(test.numbers, ", "),
                                       path));
}

void read_captures(const Settings& settings, Subject& subject, Report& report) {
  if (settings.captured_inputs.empty() && settings.captured_outputs.empty()) {
    return;
  }
  const Model& model = subject.quantized.model;
  Captures captures;
  for (const Samples& samples : subject.measured_on()) {
    const Stimuli first = first_samples(subject.prepared, subject.quantized, samples, 1);
    const auto read = [&](Side side, const std::vector<Named<std::string>>& files, const Rounds& expected) {
      const std::vector<Port>& ports = side == Side::inputs ? first.entry.inputs : first.entry.outputs;
      for (const auto& [position, path] : files_for(files, model, first.entry, side)) {
        Capture capture = read_capture(path, ports[position], side, expected.front()[position]);
        if (capture.samples > samples.data->size()) {
          fail("{}: it holds {}, and the data only {}", path, counted(capture.samples, "sample"),
               samples.data->size());
        }
        capture.position = position;
        report.remarks.push_back(remark_on(capture));
        (side == Side::inputs ? captures.inputs : captures.outputs).push_back(std::move(capture));
      }
    };
    read(Side::inputs, settings.captured_inputs, first.stored);
    read(Side::outputs, settings.captured_outputs,
         Player(model, first, rounding_of(subject.recipe.device)).outputs_for(first.stored));
  }
  subject.captures = std::make_shared<const Captures>(std::move(captures));
}

}  // namespace tqlint
