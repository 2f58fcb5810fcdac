#pragma once

#include <utility>

#include "base/error.h"

namespace tqlint {

// Messages here speak of the operands alone ("the filter has 3 channels, the input 4"). The runtime adds
// which operator it was.

/// The operands do not fit the operator, so that no runtime can run it: the model's fault.
class InvalidOperator : public Error {
 public:
  using Error::Error;
};

/// An InvalidOperator that other sizes of the model's open dimensions might not cause.
class SizeMismatch : public InvalidOperator {
 public:
  using InvalidOperator::InvalidOperator;
};

/// The operator may be sound, but tqlint has no kernel for it as it stands: our limit.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A kernel met values on which the real runtime fails too, such as an index out of range.
class KernelFailure : public Error {
 public:
  using Error::Error;
};

template <class Kind = InvalidOperator, class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) {
    fail<Kind>(format, std::forward<Args>(args)...);
  }
}

}  // namespace tqlint
