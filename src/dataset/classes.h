#pragma once

#include <string>
#include <vector>

namespace tqlint {

/// How labels stand for the classes of an output.
struct Classes {
  std::vector<std::string> names;  ///< In the model's order. Empty if they have none.
  bool by_name = false;            ///< Whether the labels are these names, and not numbers.
  int first_number = 0;            ///< The label of the first class, where labels are numbers: 0 or 1.
};

}  // namespace tqlint
