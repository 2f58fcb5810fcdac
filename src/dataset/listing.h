#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataset/readers.h"

namespace tqlint {

/// The sample files of a folder.
struct Listing {
  SampleFormat format = SampleFormat::npy;
  std::vector<std::string> paths;  ///< By subfolder, then by name, with "frame 2" before "frame 10".
  std::optional<Labels> labels;    ///< One for each path, if every file lies in a subfolder.
  std::vector<std::string> remarks;
};

/// Throws Error if the folder cannot be read, or holds samples of several formats.
Listing list_folder(const std::string& path);

/// The files in a folder that may be read as samples, even if their formats are mixed. Never throws Error.
std::vector<std::string> sample_paths_in(const std::string& path);

}  // namespace tqlint
