#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lint/rule.h"
#include "ops/node.h"

namespace tqlint {

// What the rules about operators have in common.

std::vector<Place> operators_where(const Model& model,
                                   const std::function<bool(const Subgraph&, const Operator&)>& test);

/// The operators' names, each once, in the order met.
std::vector<std::string> kinds_of(const Model& model, std::span<const Place> operators);

/// "the CONV_2D of 'model/conv2d'".
std::string operator_text(const Model& model, Place op);

/// What follows the first of `count` alike: " (and 3 more layers)". Nothing if it is the only one.
std::string and_more(size_t count, std::string_view noun);

/// The findings of those checks that had one.
std::vector<Finding> those_found(std::initializer_list<std::optional<Finding>> results);

/// Looks in the file of `tqlint compare` for what stops LiteRT but not tqlint's interpreter, so that
/// measuring would not come upon it. Findings index the float model, so these point nowhere.
Check<Prepared> compared_check(std::optional<Finding> (*find)(const Model&, Target));

/// Whether the operator draws random numbers, or is a batch normalization that inference would have folded.
bool is_random(const Operator& op);
bool is_batch_norm(const Operator& op);

/// Whether an operator that can only compute in float stands in the way of what the user has asked for.
bool float_is_an_obstacle(const Imported& stage);

/// Whether this operator stands for a whole model that a vendor's compiler has turned into its own code.
bool is_compiled_operator(const Operator& op);

/// The scale and zero point of a tensor that has one of each.
std::optional<Affine> affine_in(const Tensor& tensor);

/// "scale 0.0039 and zero point -128".
std::string affine_text(Affine affine);

}  // namespace tqlint
