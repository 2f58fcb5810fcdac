#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tqlint {

/// The range of `file` that `what` is said to occupy. Throws Error if the file ends before it does.
Bytes range_of(const Bytes& file, uint64_t offset, uint64_t size, std::string_view what);

/// The files in which a model keeps weights outside its own, each mapped once.
class WeightFiles {
 public:
  explicit WeightFiles(std::string model_path) : model_path_(std::move(model_path)) {}

  /// Throws Error if the file cannot be read or lies outside the model's folder, links resolved: a stranger's
  /// model must not copy other files of this machine into our output.
  const Bytes& open(const std::string& name);

  /// Of the files opened so far.
  size_t total_size() const { return total_size_; }
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::string model_path_;
  std::map<std::string, Bytes> files_;
  std::vector<std::string> paths_;
  size_t total_size_ = 0;
};

}  // namespace tqlint
