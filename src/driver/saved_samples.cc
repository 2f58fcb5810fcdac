#include "driver/saved_samples.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "dataset/save.h"
#include "options/job_files.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

/// Whether `path` is `source`, or lies in that folder at any depth.
bool lies_within(const fs::path& path, const std::string& source) {
  for (fs::path part = fs::weakly_canonical(fs::absolute(path)); part.has_relative_path();
       part = part.parent_path()) {
    if (same_file(part, source)) {
      return true;
    }
  }
  return false;
}

void check_apart_from_data(const fs::path& path, const Settings& settings) {
  for (const auto* sources : {&settings.data, &settings.evaluation}) {
    for (const Named<std::string>& source : *sources) {
      if (lies_within(path, source.value)) {
        fail("--save-samples: writing {} would change the data, {}; choose another folder", path.string(),
             source.value);
      }
    }
  }
}

}  // namespace

void write_samples(std::span<const Samples> entries, const Settings& settings,
                   const std::string& model_path) {
  std::vector<SampleFile> files;
  for (const Samples& samples : entries) {
    const std::string prefix = entries.size() > 1 ? samples.entry.key + ":" : "";
    std::ranges::move(sample_files(*samples.data, prefix), std::back_inserter(files));
  }
  const fs::path folder = settings.save_samples;
  std::vector<std::string> others = files_read(settings);
  std::ranges::move(files_written(settings), std::back_inserter(others));
  others.push_back(model_path);
  const FileSet taken = file_set_of(others);
  try {
    for (const SampleFile& file : files) {
      check_apart_from_data(folder / file.name, settings);
      check_apart(folder / file.name, taken);
      check_replaceable(folder / file.name, Product::samples);
    }
    fs::create_directories(folder);
  } catch (const fs::filesystem_error& error) {
    fail("{}: {}", settings.save_samples, error.code().message());
  }
  for (const SampleFile& file : files) {
    write_file(folder / file.name, file.contents.view());
  }
}

}  // namespace tqlint
