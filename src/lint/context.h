#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lint/finding.h"

namespace tqlint {

/// Names each finding's layer and tensor, and lists the operators round its place in the user's model.
void add_context(const Model& model, std::span<Finding> findings);

/// A user's name as a message shows it: in quotes, on one line, and shortened if it is very long.
std::string in_quotes(std::string_view name);

/// An operator's layer, in quotes.
std::string quoted_layer(const Model& model, Place op);

/// A tensor's shape as Keras would show it, with `?` for each open dimension: "[?,20,3]".
std::string shape_text(const Tensor& tensor);

}  // namespace tqlint
