#pragma once

#include <string_view>

namespace tqlint {

/// Whether a TensorFlow operator is known to have no builtin form.
bool is_unconverted_op(std::string_view op);

/// Whether it is one of those that the Flex delegate runs.
bool is_select_op(std::string_view op);

}  // namespace tqlint
