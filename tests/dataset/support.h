#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "dataset/dataset.h"

namespace tqlint::test {

struct Input {
  std::string name;
  Shape shape;  ///< -1 for an open dimension.
  TensorType type = TensorType::FLOAT32;
};

/// A model with an interface and no operators, which is all that a dataset looks at.
Model model_with(const std::vector<Input>& inputs, const std::vector<Shape>& outputs = {{1, 3}});

/// A temporary folder that is removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

  /// Each returns the file's path. `name` may lie in a subfolder.
  std::string write(const std::string& name, std::string_view contents) const;
  std::string save(const std::string& name, const Shape& shape, const std::vector<float>& values) const;

  /// Saves 0, 1, 2 and so on.
  std::string save(const std::string& name, const Shape& shape) const;

 private:
  std::string path_;
};

DataRequest request_for(const std::string& path);
std::unique_ptr<Dataset> open(const Model& model, const DataRequest& request);
std::vector<float> floats(const Dataset& dataset, size_t index, size_t input = 0);

/// The message of the Error that opening the data and reading every sample throws, or "no error".
std::string error_of(const Model& model, const DataRequest& request);

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace tqlint::test
