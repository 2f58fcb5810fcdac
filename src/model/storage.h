#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/bytes.h"

namespace tqlint {

/// The range of `file` that `what` is said to occupy. Throws Error if the file ends before it does.
Bytes range_of(const Bytes& file, uint64_t offset, uint64_t size, std::string_view what);

/// The path of a file that a model names for its weights. Throws Error if there is none, or it lies outside
/// the model's folder, links resolved: a stranger's model must not copy other files of this machine into our
/// output.
std::string locate_weights(const std::string& model_path, const std::string& name);

/// The files in which a model keeps weights outside its own, each mapped once.
class WeightFiles {
 public:
  explicit WeightFiles(std::string model_path) : model_path_(std::move(model_path)) {}

  /// Throws Error if the file cannot be located or read.
  const Bytes& open(const std::string& name);

  /// Of the files opened so far.
  size_t total_size() const { return total_size_; }

 private:
  std::string model_path_;
  std::map<std::string, Bytes> files_;
  size_t total_size_ = 0;
};

}  // namespace tqlint
