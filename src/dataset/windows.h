#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "dataset/request.h"

namespace tqlint {

/// How a recording of `total` steps is cut into samples.
struct Windows {
  size_t total = 0;
  size_t length = 1;
  size_t step = 1;

  size_t count() const { return total < length ? 0 : (total - length) / step + 1; }

  /// The steps after the last window.
  size_t left_over() const { return count() == 0 ? total : total - (count() - 1) * step - length; }

  /// Of all the windows together.
  Shape shape(size_t channels, bool channels_first) const;

  /// The step, as a report states it. `unit` is "row" or "frame".
  std::string describe(std::string_view unit) const;
  std::optional<std::string> remark(const std::string& path, std::string_view unit) const;
};

/// The windows that the user asks for; else adjoining ones as long as the model's; else, if that is open,
/// one.
Windows windows_over(size_t total, int wanted_length, const Preprocessing& preprocessing);

}  // namespace tqlint
