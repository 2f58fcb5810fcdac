#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/text.h"

namespace tqlint {

/// "a, b and 7 more": no more than `most` of the items.
inline std::string listed_briefly(std::vector<std::string> items, size_t most) {
  if (const size_t count = items.size(); count > most) {
    items.resize(most);
    items.push_back(counted(count - most, "more", "more"));
  }
  return listed(items);
}

}  // namespace tqlint
