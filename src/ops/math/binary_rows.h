#pragma once

#include <cstddef>

#include "ops/kernel.h"
#include "ops/support/broadcast.h"

namespace tqlint {

/// The rows of an operator that broadcasts two inputs. Where one input is the same short row each time, such
/// as a factor for each of an image's three channels, it is laid out several times over so that rows are
/// long.
class BinaryRows {
 public:
  explicit BinaryRows(const Node& node);

  size_t length() const { return rows_.length() * copies_; }

  /// 1 if the input advances along a row, 0 if one element serves the whole row.
  size_t step(size_t input) const { return rows_.step(input); }

  /// Calls `visit` with where each row starts in the two inputs and in the output.
  template <class First, class Second, class Out, class Visit>
  void for_each(const Call& call, Visit visit) const {
    const auto* first = reinterpret_cast<const First*>(elements(call, 0));
    const auto* second = reinterpret_cast<const Second*>(elements(call, 1));
    Out* out = call.out<Out>().data();
    for (size_t row = 0; row < rows_.count(); row += copies_) {
      const BroadcastRows::Offsets starts = rows_.starts(row);
      visit(first + starts[0], second + starts[1], out + (row * rows_.length()));
    }
  }

 private:
  const std::byte* elements(const Call& call, size_t input) const;

  BroadcastRows rows_;
  size_t repeated_input_ = 0;
  size_t copies_ = 1;  // A divisor of the number of rows.
};

}  // namespace tqlint
