#pragma once

#include <cstddef>
#include <optional>

#include "model/model.h"

namespace tqlint {

inline constexpr int open_dimension = -1;

/// The shape in which an input is fed: an open batch is 1, and any other open dimension is -1.
Shape wanted_shape(const Tensor& input);

/// How the rows of a source, the slices along its first axis, become samples.
struct SampleFit {
  Shape fed_shape;
  size_t rows_per_sample = 1;  ///< More for a fixed batch above 1, and when the whole source is one sample.
};

/// Nothing if the data does not fit. Axes of size 1 may be missing or extra, but none may change places.
std::optional<SampleFit> fit(const Shape& stored, const Shape& wanted);

/// `wanted` with its open dimensions filled, if `given` is one sample of that shape.
std::optional<Shape> match(std::span<const int> given, const Shape& wanted);

/// `shape` without its axes of size 1.
Shape squeezed(std::span<const int> shape);

/// `wanted` with a batch of 1, if it has a first axis that could be a batch.
Shape single_of(Shape wanted);

/// An input that takes a run of steps in time.
struct Sequence {
  int length = 0;  ///< May be open.
  bool channels_first = false;
  bool flat = false;  ///< Whether steps and channels share one axis.
};

/// How the input takes steps of `channels` numbers each, if it does.
std::optional<Sequence> sequence_of(const Shape& wanted, size_t channels);

}  // namespace tqlint
