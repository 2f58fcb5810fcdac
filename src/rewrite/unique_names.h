#pragma once

#include <map>
#include <string>

namespace tqlint {

/// Hands out tensor names, each once. The format allows repeats, but some quantizers keep statistics by name.
class UniqueNames {
 public:
  bool empty() const { return next_number_.empty(); }

  /// `wanted`, with a number after it if it is taken.
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (next_number_.contains(name)) {
      name = wanted + "_" + std::to_string(next_number_[wanted]++);
    }
    next_number_[name] = 1;
    return name;
  }

 private:
  std::map<std::string, int> next_number_;
};

}  // namespace tqlint
