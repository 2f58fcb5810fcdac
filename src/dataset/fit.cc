#include "dataset/fit.h"

#include <algorithm>
#include <utility>

namespace tqlint {
namespace {

/// Fills `wanted` from `given`, axis by axis. With `skip_ones`, its axes of size 1 have no counterpart.
std::optional<Shape> filled_from(std::span<const int> given, Shape wanted, bool skip_ones) {
  for (int& dimension : wanted) {
    if (skip_ones && dimension == 1) {
      continue;
    }
    if (given.empty() || given.front() == 0 || (dimension != open_dimension && dimension != given.front())) {
      return std::nullopt;
    }
    dimension = given.front();
    given = given.subspan(1);
  }
  return given.empty() ? std::optional(wanted) : std::nullopt;
}

}  // namespace

Shape wanted_shape(const Tensor& input) {
  const bool has_signature = !input.shape_signature.empty();
  Shape shape = has_signature ? input.shape_signature : input.shape;
  for (int& dimension : shape) {
    dimension = std::max(dimension, open_dimension);
  }
  if (shape.size() > 1 && shape.front() == open_dimension) {
    shape.front() = 1;
  }
  return shape;
}

std::optional<Shape> match(std::span<const int> given, const Shape& wanted) {
  Shape batched{1};
  batched.insert(batched.end(), given.begin(), given.end());
  for (const std::optional<Shape>& filled :
       {filled_from(given, wanted, false), filled_from(batched, wanted, false),
        filled_from(squeezed(given), wanted, true)}) {
    if (filled) {
      return filled;
    }
  }
  return std::nullopt;
}

std::optional<SampleFit> fit(const Shape& stored, const Shape& wanted) {
  const std::span<const int> row = std::span(stored).subspan(1);
  if (std::optional<Shape> fed = match(row, wanted)) {
    return SampleFit{*fed};
  }
  if (wanted.size() > 1 && wanted.front() > 1) {
    if (std::optional<Shape> fed = match(row, single_of(wanted))) {
      fed->front() = wanted.front();
      return SampleFit{*fed, static_cast<size_t>(wanted.front())};
    }
  }
  if (std::optional<Shape> fed = match(stored, wanted)) {
    return SampleFit{*fed, static_cast<size_t>(stored.front())};
  }
  if (stored == Shape{0}) {  // np.array([]): there is nothing to misfit
    Shape fed = wanted;
    std::ranges::replace(fed, open_dimension, 1);
    return SampleFit{fed};
  }
  return std::nullopt;
}

Shape squeezed(std::span<const int> shape) {
  Shape result(shape.begin(), shape.end());
  std::erase(result, 1);
  return result;
}

Shape single_of(Shape wanted) {
  if (wanted.size() > 1) {
    wanted.front() = 1;
  }
  return wanted;
}

std::optional<Sequence> sequence_of(const Shape& wanted, size_t channels) {
  const auto holds_channels = [&](int size) { return std::cmp_equal(size, channels); };
  // The first of only two axes is time or a batch, and either way it takes consecutive steps.
  const Shape axes = squeezed(wanted.size() > 2 ? single_of(wanted) : wanted);
  if (std::ranges::count(axes, 0) > 0) {
    return std::nullopt;
  }
  if (axes.size() == 1 && channels == 1) {
    return Sequence{axes[0]};
  }
  if (axes.size() == 2 && holds_channels(axes[1])) {
    return Sequence{axes[0]};
  }
  if (axes.size() == 2 && holds_channels(axes[0]) && wanted.size() > 2) {
    return Sequence{axes[1], true};
  }
  return std::nullopt;
}

}  // namespace tqlint
