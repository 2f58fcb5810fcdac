#include "driver/idle_options.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"
#include "driver/board_files.h"
#include "lint/subject.h"
#include "model/quantized.h"
#include "rules/graph/size_origin.h"

namespace tqlint {
namespace {

// Each function gives the reason why a need is not met, or nothing. A job that stopped short of the point
// gives none, since its options would have counted had it gone on.

std::string_view unless_tflite(const Subject& subject) {
  return subject.source ? "a source graph is only linted" : "";
}

std::string_view unless_assigned(const Job& job, const Subject& subject) {
  if (job.task == Task::compare) {
    return "compare takes the quantized model as it is";
  }
  return first_quantized_operator(subject.model).exists() ? "the model is already quantized"
                                                          : unless_tflite(subject);
}

/// An integer port keeps its type.
bool sets_a_type(const std::vector<Named<TensorType>>& types, const Model& model, Side side) {
  for (const Entry& entry : entries_of(model)) {
    for (const Port& port : side == Side::inputs ? entry.inputs : entry.outputs) {
      if (model.tensor(port.tensor).type == TensorType::FLOAT32 &&
          value_for(types, model, entry, port) != nullptr) {
        return true;
      }
    }
  }
  return false;
}

bool has_wider_operator(const Subject& subject) {
  return std::ranges::any_of(subject.layout.precisions, [&](const std::vector<Precision>& row) {
    return std::ranges::any_of(
        row, [&](const Precision& precision) { return precision.scheme != subject.recipe.scheme; });
  });
}

bool has_feed(const Subject& subject, const std::function<bool(const Feed&)>& test) {
  const auto has_one = [&](const Samples& samples) {
    return !samples.data->usable() || std::ranges::any_of(samples.data->feeds(), test);
  };
  return std::ranges::any_of(subject.calibration, has_one) ||
         std::ranges::any_of(subject.evaluation, has_one);
}

bool has_labels(const Subject& subject) {
  const auto has_some = [](const Samples& samples) {
    return !samples.data->usable() || samples.data->classes() != nullptr;
  };
  return std::ranges::any_of(subject.calibration, has_some) ||
         std::ranges::any_of(subject.evaluation, has_some);
}

bool is_table_or_sound(const Feed& feed) {
  return !feed.file.empty() && !feed.images && !feed.file.ends_with(".npy") && !feed.file.ends_with(".npz");
}

size_t output_count(const Model& model) {
  size_t count = 0;
  for (const Entry& entry : entries_of(model)) {
    count += entry.outputs.size();
  }
  return count;
}

/// For the needs of a job in which tqlint chose the types.
std::string_view unless_it_changes_model(Need need, const Report& report) {
  const Subject& subject = *report.subject;
  const Config& recipe = subject.recipe;
  switch (need) {
    case Need::float_input:
      return sets_a_type(recipe.input_types, subject.prepared, Side::inputs)
                 ? ""
                 : "an integer input keeps its type";
    case Need::float_output:
      return sets_a_type(recipe.output_types, subject.prepared, Side::outputs)
                 ? ""
                 : "an integer output keeps its type";
    case Need::wider_operator:
      return has_wider_operator(subject) ? "" : "no operator was given a wider type";
    case Need::repair:
      if (!report.fixes.empty()) {
        return "";
      }
      return subject.calibration.empty() ? "nothing was repaired, and tuning needs --data"
                                         : "nothing was repaired or tuned";
    case Need::open_dimension:
      return open_dimensions(subject.model).empty() ? "no input has an open dimension" : "";
    case Need::joined_output:
      return output_count(subject.prepared) > output_count(subject.model) ? ""
                                                                          : "no output joins unlike ranges";
    default:
      return "";
  }
}

std::string_view unless_it_has_samples(Need need, const Job& job, const Subject& subject) {
  if (job.task == Task::fix && (need == Need::measurement || need == Need::measured_layers)) {
    return "fix measures no quantized model";
  }
  if (job.settings.data.empty() && (job.settings.evaluation.empty() || job.task == Task::fix)) {
    return "there is no --data";
  }
  if (subject.measured_on().empty()) {
    return unless_tflite(subject);
  }
  if (need == Need::image_files && !has_feed(subject, &Feed::images)) {
    return "no input is read from image files";
  }
  if (need == Need::sound && !has_feed(subject, &Feed::sample_rate)) {
    return "no input is read from a recording";
  }
  return need == Need::tables_or_sound && !has_feed(subject, is_table_or_sound)
             ? "no input is read from a table or a recording"
             : "";
}

std::string_view unless_met(Need need, const Job& job, const Report& report) {
  const Subject& subject = *report.subject;
  switch (need) {
    case Need::nothing:
      return "";
    case Need::tflite_file:
      return unless_tflite(subject);
    case Need::micro_target:
      return subject.recipe.device.target == Target::micro ? "" : "the target is not micro";
    case Need::baseline:
      return job.settings.baseline.empty() ? "there is no baseline" : "";
    case Need::labels_or_c_array:
      return has_labels(subject) || is_c_array(job.settings.output)
                 ? unless_tflite(subject)
                 : "no sample has a label, and no C array is written";
    case Need::samples:
    case Need::image_files:
    case Need::tables_or_sound:
    case Need::sound:
    case Need::measurement:
    case Need::measured_layers:
      return unless_it_has_samples(need, job, subject);
    default:
      return subject.layout.precisions.empty() ? unless_assigned(job, subject)
                                               : unless_it_changes_model(need, report);
  }
}

}  // namespace

std::vector<std::string> remarks_on_idle_options(const Job& job, const Report& report) {
  std::map<std::string_view, std::vector<std::string>> flags_by_reason;
  for (const Option& option : all_options()) {
    const std::string_view why =
        is_given(job.options, option.name) ? unless_met(option.need, job, report) : "";
    if (!why.empty()) {
      flags_by_reason[why].push_back(fmt::format("--{}", option.name));
    }
  }
  std::vector<std::string> remarks;
  for (const auto& [why, flags] : flags_by_reason) {
    remarks.push_back(fmt::format("{} had no effect: {}.", listed(flags), why));
  }
  return remarks;
}

}  // namespace tqlint
