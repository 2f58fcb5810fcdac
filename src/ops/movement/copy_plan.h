#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ops/kernel.h"
#include "ops/movement/strided_copy.h"
#include "ops/movement/strided_view.h"
#include "ops/node.h"

namespace tqlint {

/// The kernel of an operator that only moves elements: a list of copies, made in order.
/// Adding a copy throws Unsupported unless both its ends have one type, of whole bytes.
class CopyPlan {
 public:
  void copy(const Node& node, size_t input, const StridedView& from, const StridedView& to,
            size_t output = 0);

  // These write to the first output.
  void copy_within_output(const Node& node, const StridedView& from, const StridedView& to);
  void fill_from_input(const Node& node, size_t input, const StridedView& to);
  void fill_with_zero_point(const Node& node, const StridedView& to);
  void fill_with_zero_bytes(const Node& node, const StridedView& to);

  void operator()(const Call& call) const;

 private:
  enum class Source { input, output, zero_point, zero_bytes };

  struct Step {
    Source source;
    size_t input;
    size_t output;
    StridedCopy copy;
  };

  using Element = std::array<std::byte, 16>;  // The widest is complex128.

  void fill(const Node& node, Source source, size_t input, const StridedView& to);
  const std::byte* source_of(const Step& step, const Call& call) const;

  std::vector<Step> steps_;
  Element zero_point_{};
};

/// The kernel whose output is the elements of this view of the first input, in order.
Kernel copy_of_view(const Node& node, const StridedView& from);

}  // namespace tqlint
