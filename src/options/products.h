#pragma once

#include <string>

#include "model/model.h"

// An output replaces only an earlier one of its kind, so that a command can be run again and a slip destroys
// nothing. A float model is the user's original unless it carries tqlint's mark.
namespace tqlint {

/// What an output is to hold.
enum class Product {
  quantized,  ///< It is a float model if every layer was kept in float.
  repaired,
  head,
  tail,
  ranges,
  configuration,
  self_test,
  samples,
  report,
  diagram,
};

/// The model with a mark for this product if it is a float model, and otherwise with no mark.
Model marked_as(Product product, Model model);

/// Throws an Error if `path` holds anything but an earlier product of this kind.
void check_replaceable(const std::string& path, Product product);

}  // namespace tqlint
