#pragma once

#include "model/options.h"
#include "schema/more_options_generated.h"

namespace tqlint {

struct MoreOptions {
  schema::BuiltinOptions2Union builtin;
};

/// As `options_of`, for a member of the second union, such as schema::StableHLOCompositeOptionsT.
template <class T>
const T& more_options_of(const Operator& op) {
  static const T defaults;
  constexpr auto kind = schema::BuiltinOptions2UnionTraits<T>::enum_value;
  const MoreOptions* more = op.options ? op.options->more.get() : nullptr;
  const bool stored = more && more->builtin.type == kind && more->builtin.value;
  return stored ? *static_cast<const T*>(more->builtin.value) : defaults;
}

}  // namespace tqlint
