#include "job/job_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "dataset/listing.h"
#include "graphdef/read.h"
#include "job/paths.h"

namespace tqlint {
namespace {

std::vector<std::string> without_empty(std::vector<std::string> paths) {
  std::erase(paths, "");
  return paths;
}

/// The files that a run may read from an input: those of a folder of samples or a SavedModel, or itself.
std::vector<std::string> files_in(const std::string& input) {
  if (std::error_code missing; !std::filesystem::is_directory(input, missing)) {
    return {input};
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
  for (const std::string& other : others) {
    if (same_file(output, other)) {
      fail("{}: this run also reads or writes that file, so it would be lost; choose another name", output);
    }
  }
}

void check_outputs(std::span<const std::string> outputs, std::vector<std::string> inputs) {
  // Listing a large folder takes time, and only a file that exists can be in it.
  if (std::ranges::any_of(outputs, path_exists)) {
    for (const std::string& input : std::set(inputs.begin(), inputs.end())) {
      std::ranges::move(files_in(input), std::back_inserter(inputs));
    }
  }
  for (const std::string& output : outputs) {
    check_apart(output, inputs);
    check_writable(output);
    inputs.push_back(output);
  }
}

}  // namespace tqlint
