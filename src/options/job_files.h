#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "options/option_table.h"

namespace tqlint {

/// The files that one model's job reads besides the model, and those that it writes.
std::vector<std::string> files_read(const Settings& settings);
std::vector<std::string> files_written(const Settings& settings);

/// What --save-samples may replace: the files in its folder that are named as it names its own.
std::vector<std::string> earlier_samples(const Settings& settings);

/// The files that the model at `path` keeps weights in. A pipe is left alone, since it can be read only once.
std::vector<std::string> weight_files_behind(const std::string& path);

using FileSet = std::set<FileIdentity>;
FileSet file_set_of(std::span<const std::string> paths);

/// Throws an Error if writing `output` would replace one of the others.
void check_apart(const std::string& output, const FileSet& others);

/// Throws an Error if any output would replace a file of another kind. `repairs` says that -o is for the
/// repaired float model.
void check_replaceable(const Settings& settings, bool repairs);

/// Throws an Error for outputs that cannot be written, or would replace an input or each other.
void check_outputs(std::span<const std::string> outputs, std::vector<std::string> inputs);

}  // namespace tqlint
