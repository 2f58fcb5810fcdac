#pragma once

#include <cstddef>

#include "model/extras.h"
#include "model/value.h"

namespace tqlint {

/// How many elements a sparse constant of this shape stores. Throws Error if the description is unsound, with
/// a message that goes on from the tensor's name.
size_t checked_stored_count(const Shape& shape, const Sparsity& sparsity);

/// All the elements of a valid sparse constant, whose type has whole bytes. As in LiteRT, those that are not
/// stored are zero bytes, whatever the zero point.
Value expand_sparse(const Tensor& tensor);

}  // namespace tqlint
