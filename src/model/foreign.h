#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace tqlint {

/// What a file is, going by its content and not by its name.
enum class FileKind {
  unknown,
  empty,
  tflite,
  git_lfs_pointer,
  html,
  json,
  text,
  keras,
  onnx,
  pytorch,
  frozen_graph,
  saved_model,
  numpy,
  gzip,
  zip,
};

FileKind kind_of_file(const Bytes& file);

/// Tells the formats that are zip files apart, from text that holds the names of the members.
FileKind kind_of_zip(std::string_view names);

/// Completes "the file is ...": "a Git LFS pointer", "empty".
std::string_view describe(FileKind kind);

/// For a file of another kind than `tflite`, one line on what it is and how to get a model from it.
std::string why_not_a_model(FileKind kind);

/// Throws an Error that names `path` if a file that starts so is what a failed download leaves: a Git LFS
/// pointer or a web page.
void refuse_failed_download(const Bytes& start, const std::string& path);

/// As `map_file`, but it tells a file that is plainly no JSON for what it is.
Bytes map_json_file(const std::string& path);

/// As `map_file`, but it also says what to do with a directory that was given as a model.
Bytes map_model_file(const std::string& path);

}  // namespace tqlint
