#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/kernel.h"
#include "ops/node.h"

namespace tqlint {

/// One trip of a recurrent cell along a sequence. A bidirectional operator makes two.
struct RecurrentPass {
  int data = 0;           ///< The input that holds the sequence. With two dimensions it is a single step.
  int aux_data = absent;  ///< A second sequence, with weights of its own.
  size_t output = 0;      ///< Where two passes share one, the backward pass fills the end of each row.
  bool time_major = true;
  bool backward = false;
};

/// The order in which a pass visits the rows of its sequence and its output.
class Walk {
 public:
  /// For an operator whose shapes have been checked. `width` is the size of the pass's result at each step.
  Walk(const Node& node, const RecurrentPass& pass, size_t width);

  size_t batch() const { return batch_; }
  size_t steps() const { return steps_; }
  size_t rows() const { return batch_ * steps_; }

  size_t row(size_t sequence, size_t step) const {
    const size_t time = pass_.backward ? steps_ - 1 - step : step;
    return pass_.time_major ? time * batch_ + sequence : sequence * steps_ + time;
  }

  template <class T>
  void write(const Call& call, size_t row, std::span<T> result) const {
    std::ranges::copy(result, call.out<T>(pass_.output).begin() + row * stride_ + offset_);
  }

 private:
  RecurrentPass pass_;
  size_t batch_;
  size_t steps_;
  size_t stride_;
  size_t offset_;
};

/// How many sequences a pass works on. Its data has two or three dimensions.
int batch_of(const Node& node, const RecurrentPass& pass);

/// The shape of the operator's first input, with another number of features.
Shape with_width(const Node& node, int width);

/// Throws SizeMismatch unless the input, called `role` in the message, has this shape.
void require_shape(const Node& node, int position, const Shape& shape, std::string_view role);

/// Throws unless the input is a variable tensor with `width` elements for each sequence of the batch.
void require_state(const Node& node, int position, int batch, int width, std::string_view role);

/// Throws Unsupported unless each of the inputs at `positions` is of this type or left out.
void require_types(const Node& node, std::span<const int> positions, TensorType type);

/// Why an operator's operands cannot be quantized: it needs one float output, and float constants at
/// `positions`.
std::optional<std::string> operand_obstacle(const Subgraph& graph, const Operator& op,
                                            std::span<const int> positions);

/// The elements of a variable input, to be written to.
template <class T>
std::span<T> state_in(const Call& call, int position) {
  return call.inputs[position]->as<T>();
}

/// The options and operands that the two bidirectional operators have in common.
struct Bidirectional {
  int aux_data;
  bool has_aux_weights;  ///< Without them, the second sequence is the backward pass's only one.
  bool time_major;
  bool merge_outputs;
};

/// The forward pass, then the backward one. Checks that the sequences are of equal length.
std::array<RecurrentPass, 2> passes_of(const Node& node, const Bidirectional& both);

/// The output shapes, given each pass's width.
std::vector<Shape> shapes_of(const Node& node, const Bidirectional& both, int forward, int backward);

Kernel one_after_another(Kernel first, Kernel second);

}  // namespace tqlint
