#include "job/job_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "dataset/listing.h"
#include "graphdef/read.h"
#include "job/paths.h"
#include "model/read.h"

namespace tqlint {
namespace {

std::vector<std::string> without_empty(std::vector<std::string> paths) {
  std::erase(paths, "");
  return paths;
}

/// None for a file that cannot be read: the job will say what is wrong with it.
std::vector<std::string> weight_files_behind(const std::string& path) {
  try {
    return weight_files_of(map_file(path), path);
  } catch (const Error&) {
    return {};
  }
}

/// The further files that a run may read through an input: a model's external weights, a folder's samples
/// or a SavedModel's graph. A pipe is left alone, since it can be read only once.
std::vector<std::string> files_behind(const std::string& input) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(input, missing)) {
    return weight_files_behind(input);
  }
  if (!std::filesystem::is_directory(input, missing)) {
    return {};
  }
  std::vector<std::string> files = sample_paths_in(input);
  files.push_back(graph_file_of(input));
  return files;
}

}  // namespace

std::vector<std::string> files_read(const Settings& settings) {
  std::vector<std::string> paths{settings.baseline, settings.configuration};
  paths.insert(paths.end(), settings.ranges.begin(), settings.ranges.end());
  for (const RangeRequest& pin : settings.pins) {
    paths.push_back(pin.file);
  }
  for (const auto* sources :
       {&settings.data, &settings.evaluation, &settings.captured_inputs, &settings.captured_outputs}) {
    for (const Named<std::string>& source : *sources) {
      paths.push_back(source.value);
    }
  }
  return without_empty(std::move(paths));
}

std::vector<std::string> files_written(const Settings& settings) {
  std::vector<std::string> paths;
  for (const SavingOption& option : saving_options) {
    if (!option.is_folder) {
      paths.push_back(settings.*option.path);
    }
  }
  paths.push_back(settings.graph);
  return without_empty(std::move(paths));
}

void check_apart(const std::string& output, std::span<const std::string> others) {
  // A device such as /dev/null keeps nothing that could be lost.
  if (std::error_code missing; std::filesystem::is_character_file(output, missing)) {
    return;
  }
  for (const std::string& other : others) {
    if (same_file(output, other)) {
      fail("{}: this run also reads or writes that file, so it would be lost; choose another name", output);
    }
  }
}

void check_outputs(std::span<const std::string> outputs, std::vector<std::string> inputs) {
  // Looking behind the inputs takes time, and only a file that exists can be there.
  if (std::ranges::any_of(outputs, path_exists)) {
    for (const std::string& input : std::set(inputs.begin(), inputs.end())) {
      std::ranges::move(files_behind(input), std::back_inserter(inputs));
    }
  }
  for (const std::string& output : outputs) {
    check_apart(output, inputs);
    check_writable(output);
    inputs.push_back(output);
  }
}

}  // namespace tqlint
