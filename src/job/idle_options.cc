#include "job/idle_options.h"

#include <algorithm>
#include <initializer_list>

#include <fmt/core.h>

#include "base/text.h"

namespace tqlint {
namespace {

bool are_all_arrays(const Settings& settings) {
  const auto is_array = [](const Named<std::string>& source) {
    return source.value.ends_with(".npy") || source.value.ends_with(".npz");
  };
  return !settings.data.empty() && std::ranges::all_of(settings.data, is_array) &&
         std::ranges::all_of(settings.evaluation, is_array);
}

}  // namespace

std::vector<std::string> remarks_on_idle_options(const Job& job, const GivenOptions& given) {
  std::vector<std::string> remarks;
  const auto idle = [&](std::initializer_list<std::string_view> names, std::string_view why) {
    std::vector<std::string> flags;
    for (const std::string_view name : names) {
      if (is_given(given, name)) {
        flags.push_back(fmt::format("--{}", name));
      }
    }
    if (!flags.empty()) {
      remarks.push_back(fmt::format("{} had no effect: {}.", listed(flags), why));
    }
  };
  const Settings& settings = job.settings;
  if (job.task == Task::compare) {
    idle({"split-outputs", "input-shape", "activations", "per-tensor", "input-type", "output-type",
          "save-config"},
         "compare takes the quantized model as it is");
  }
  if (job.task == Task::fix) {
    idle({"eval"}, "fix measures no quantized model");
  }
  if (job.task == Task::fix && settings.data.empty()) {
    idle({"save-samples"}, "there is no --data");
  }
  if (settings.recipe.device.target != Target::micro) {
    idle({"max-arena"}, "the target is not micro");
  }
  if (settings.baseline.empty()) {
    idle({"tolerance"}, "there is no baseline");
  }
  if (are_all_arrays(settings)) {
    idle({"resize", "columns", "label", "window"}, "arrays are taken as they are");
  }
  return remarks;
}

}  // namespace tqlint
