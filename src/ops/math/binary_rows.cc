#include "ops/math/binary_rows.h"

#include <algorithm>
#include <array>

namespace tqlint {
namespace {

/// Long enough that starting a row costs next to nothing, short enough to stay in the first cache.
constexpr size_t longest_repeated_row = 1024;

BroadcastRows rows_of(const Node& node) {
  require(node.inputs.size() == 2, "the operator takes 2 inputs, but has {}", node.inputs.size());
  return {node.output().shape, std::array{node.input(0).shape, node.input(1).shape}};
}

}  // namespace

BinaryRows::BinaryRows(const Node& node)
    : rows_(rows_of(node)), repeated_input_(node.input(0).count() < node.input(1).count() ? 0 : 1) {
  const bool repeats = rows_.count() > 1 && step(0) == 1 && step(1) == 1 &&
                       node.input(repeated_input_).count() == rows_.length();
  if (repeats) {
    copies_ = std::max<size_t>(longest_repeated_row / rows_.length(), 1);
    while (rows_.count() % copies_ != 0) {
      --copies_;
    }
  }
}

const std::byte* BinaryRows::elements(const Call& call, size_t input) const {
  const auto bytes = call.inputs[input]->bytes();
  if (copies_ == 1 || input != repeated_input_) {
    return bytes.data();
  }
  std::byte* repeated = call.host.scratch(bytes.size() * copies_);
  for (size_t copy = 0; copy < copies_; ++copy) {
    std::ranges::copy(bytes, repeated + (copy * bytes.size()));
  }
  return repeated;
}

}  // namespace tqlint
