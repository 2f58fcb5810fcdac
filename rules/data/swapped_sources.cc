#include "rules/data/swapped_sources.h"

#include <algorithm>
#include <numeric>

#include "dataset/fit.h"

namespace tqlint {

std::vector<size_t> fitting_order(const Model& model, const std::vector<Feed>& feeds) {
  constexpr size_t most_misfits = 7;  // Every order of them is tried.
  std::vector<size_t> misfits;
  for (size_t input = 0; input < feeds.size(); ++input) {
    const Feed& feed = feeds[input];
    if (!feed.file.empty() && !feed.fed_shape && !feed.stored_shape.empty()) {
      misfits.push_back(input);
    }
  }
  const auto suits = [&](size_t source, size_t input) {
    return fit(feeds[source].stored_shape, wanted_shape(model.tensor(feeds[input].port.tensor))).has_value();
  };
  std::vector<size_t> sources = misfits;
  while (misfits.size() <= most_misfits && std::ranges::next_permutation(sources).found) {
    if (std::ranges::equal(sources, misfits, suits)) {
      std::vector<size_t> order(feeds.size());
      std::iota(order.begin(), order.end(), 0);
      for (size_t i = 0; i < misfits.size(); ++i) {
        order[misfits[i]] = sources[i];
      }
      return order;
    }
  }
  return {};
}

}  // namespace tqlint
