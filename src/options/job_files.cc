#include "options/job_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "dataset/ascii.h"
#include "dataset/listing.h"
#include "graphdef/read.h"
#include "model/read.h"
#include "options/paths.h"

namespace tqlint {
namespace {

std::vector<std::string> without_empty(std::vector<std::string> paths) {
  std::erase(paths, "");
  return paths;
}

/// The further files that a run may read through an input: a model's external weights, a folder's samples
/// or a SavedModel's graph.
std::vector<std::string> files_behind(const std::string& input) {
  if (std::error_code missing; !std::filesystem::is_directory(input, missing)) {
    return weight_files_behind(input);
  }
  std::vector<std::string> files = sample_paths_in(input);
  files.push_back(graph_file_of(input));
  return files;
}

}  // namespace

std::vector<std::string> files_read(const Settings& settings) {
  std::vector<std::string> paths{settings.baseline, settings.configuration, settings.classes_file};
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
  for (const Option& option : saving_options()) {
    if (!option.names_folder()) {
      paths.push_back(settings.*option.saves_to);
    }
  }
  paths.push_back(settings.graph);
  return without_empty(std::move(paths));
}

std::vector<std::string> earlier_samples(const Settings& settings) {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(settings.save_samples, missing)) {
    const std::string extension = lowercase(entry.path().extension().string());
    if (extension == ".npy" || extension == ".png") {
      paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> weight_files_behind(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) {
    return {};
  }
  try {
    return weight_files_of(map_file(path), path);
  } catch (const Error&) {
    return {};  // The job will say what is wrong with it.
  }
}

FileSet file_set_of(std::span<const std::string> paths) {
  FileSet files;
  std::ranges::transform(paths, std::inserter(files, files.end()), identity_of);
  return files;
}

void check_apart(const std::string& output, const FileSet& others) {
  // A device such as /dev/null keeps nothing that could be lost.
  if (std::error_code missing;
      !std::filesystem::is_character_file(output, missing) && others.contains(identity_of(output))) {
    fail("{}: this run also reads or writes that file, so it would be lost; choose another name", output);
  }
}

void check_replaceable(const Settings& settings, bool repairs) {
  for (const Option& option : saving_options()) {
    const bool is_repaired = repairs && option.product == Product::quantized;
    check_replaceable(settings.*option.saves_to, is_repaired ? Product::repaired : option.product);
  }
  for (const std::string& path : settings.reports) {
    check_replaceable(path, Product::report);
  }
  check_replaceable(settings.graph, Product::diagram);
}

void check_outputs(std::span<const std::string> outputs, std::vector<std::string> inputs) {
  // Looking behind the inputs takes time, and only a file that exists can be there.
  if (std::ranges::any_of(outputs, path_exists)) {
    for (const std::string& input : std::set(inputs.begin(), inputs.end())) {
      std::ranges::move(files_behind(input), std::back_inserter(inputs));
    }
  }
  FileSet taken = file_set_of(inputs);
  for (const std::string& output : outputs) {
    check_apart(output, taken);
    check_writable(output);
    taken.insert(identity_of(output));
  }
}

}  // namespace tqlint
