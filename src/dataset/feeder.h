#pragma once

#include <cstddef>

#include "dataset/source.h"

namespace tqlint {

/// Turns the rows of one source into values for one input.
class Feeder {
 public:
  /// `source` is null if the input has none. Throws Error if the preprocessing cannot apply.
  Feeder(const Model& model, const Entry& entry, const Port& port, SharedSource source,
         const DataRequest& request);

  const Feed& feed() const { return feed_; }
  const SharedSource& source() const { return source_; }
  size_t rows_per_sample() const { return rows_per_sample_; }

  /// The feed must fit. Throws Error for a number that an integer input cannot hold.
  Value read(size_t sample) const;

  Dataset::Position position(size_t sample) const;

 private:
  void read_integers(size_t sample, const Value& into) const;
  std::vector<long double> exact_numbers(size_t sample, const Value& like) const;

  template <class T>
  void read_rows(size_t sample, std::span<T> into) const;

  Feed feed_;
  SharedSource source_;
  TensorType type_;
  size_t rows_per_sample_ = 1;
};

/// The type in which an input is fed: float32 for a float or quantized input, else its own.
TensorType fed_type(const Tensor& input);

/// Throws Error for an input of strings or the like.
void check_takes_numbers(const Port& port, const Tensor& input);

/// Whether the request leaves this input to be fed back from an output.
bool is_carried(const DataRequest& request, const Model& model, const Entry& entry, const Port& port);

}  // namespace tqlint
