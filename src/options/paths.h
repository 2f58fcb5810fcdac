#pragma once

#include <string>
#include <vector>

namespace tqlint {

bool path_exists(const std::string& path);

/// The folder that holds a file. Empty for the working directory.
std::string folder_of(const std::string& path);

/// A path that is written relative to `folder`, as seen from the working directory.
std::string path_from(const std::string& folder, const std::string& path);

/// The same file, named from the working directory. Every path is put in this form as it enters, so that no
/// report or message says where a checkout lies. Devices and pipes keep their names.
std::string portable_path(const std::string& path);

/// The files that a pattern with * and ? names in `folder`, in order. With none, the pattern itself.
std::vector<std::string> expand_pattern(const std::string& folder, const std::string& pattern);

}  // namespace tqlint
