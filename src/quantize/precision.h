#pragma once

#include <string>
#include <vector>

#include "model/model.h"
#include "quantize/recipe.h"

namespace tqlint {

/// The type that an operator computes in, and why.
struct Precision {
  enum class Reason {
    untouched,  ///< It has no float operand, or nothing ever runs it.
    as_asked,
    kept,     ///< The recipe names it.
    fallback  ///< It cannot take the type that was asked for.
  };

  TensorType type = TensorType::FLOAT32;
  Reason reason = Reason::untouched;
  std::string obstacle;  ///< For a fallback: "LiteRT has no int8 kernel for it".
};

/// By subgraph, then by operator.
using Precisions = std::vector<std::vector<Precision>>;

/// From the recipe and the operators' traits.
Precisions choose_precisions(const Model& model, const Recipe& recipe);

/// The obstacle of a kernel that the recipe's runtime does not have yet.
std::string too_new(TensorType type, Release needed, const Recipe& recipe);

/// Makes an operator fall back from the type that it has, to int16 if allowed and possible or else to float.
void fall_back(const Model& model, Place op, const Recipe& recipe, std::string obstacle,
               Precision& precision);

}  // namespace tqlint
