#pragma once

#include <map>
#include <string>
#include <vector>

namespace tqlint {

/// Names that stay the same when a model is built again. Keras numbers its layers from a counter that runs on
/// from model to model, so that conv2d_3 may be conv2d_12 next time; but it is still the second convolution.
class StableNames {
 public:
  /// `names` are all those of one model that could be taken for each other. They may repeat.
  explicit StableNames(const std::vector<std::string>& names);

  /// The name without its numbers, and its rank by them among its like: "model/conv2d#1".
  std::string operator()(const std::string& name) const;

 private:
  std::map<std::string, size_t> ranks_;
};

}  // namespace tqlint
