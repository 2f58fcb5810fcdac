#include "rules/data/medium.h"

#include <algorithm>

namespace tqlint {
namespace {

constexpr int shortest_side = 8;
constexpr int shortest_series = 16;
constexpr int shortest_sound = 4000;  // Longer than the usual embeddings.

bool holds_channels(int size) {
  return size == 1 || size == 3 || size == 4;
}

}  // namespace

Medium medium_of(const Feed& feed) {
  const Shape& shape = feed.fed_shape.value();
  const auto is_side = [&](size_t axis) { return shape[axis] >= shortest_side; };
  if (shape.size() == 4 && holds_channels(shape[3]) && is_side(1) && is_side(2)) {
    return {Medium::Kind::picture, static_cast<size_t>(shape[3]), {1, 2}};
  }
  if (shape.size() == 4 && holds_channels(shape[1]) && is_side(2) && is_side(3)) {
    return {Medium::Kind::picture, static_cast<size_t>(shape[1]), {2, 3}};
  }
  std::vector<size_t> axes;
  for (size_t axis = shape.size() > 1 ? 1 : 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) {
      axes.push_back(axis);
    }
  }
  if (axes.size() == 1 && shape[axes.front()] >= shortest_sound) {
    return {Medium::Kind::sound, 1, axes};
  }
  if (axes.size() == 2) {
    std::erase_if(axes, [&](size_t axis) { return shape[axis] < shortest_series; });
    return {axes.empty() ? Medium::Kind::other : Medium::Kind::grid, 1, axes};
  }
  return {};
}

Range stored_range(const Feed& feed, const Value& sample) {
  if (feed.normalization == Normalization{}) {
    return range_of(sample.as<const float>());
  }
  const Value stored = clone(sample);
  denormalize(stored.as<float>(), stored.shape, feed.normalization);
  return range_of(stored.as<const float>());
}

}  // namespace tqlint
