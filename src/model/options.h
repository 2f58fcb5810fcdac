#pragma once

#include <memory>
#include <utility>

#include "model/model.h"
#include "schema/options_generated.h"

namespace tqlint {

struct MoreOptions;  // The format's second union, mostly StableHLO's: model/more_options.h

struct Options {
  schema::BuiltinOptionsUnion builtin;
  std::shared_ptr<const MoreOptions> more;
};

/// An operator's options as `T`, such as schema::Conv2DOptionsT; the defaults if it stores none of that kind.
template <class T>
const T& options_of(const Operator& op) {
  static const T defaults;
  constexpr auto kind = schema::BuiltinOptionsUnionTraits<T>::enum_value;
  const bool stored = op.options && op.options->builtin.type == kind && op.options->builtin.value;
  return stored ? *static_cast<const T*>(op.options->builtin.value) : defaults;
}

template <class T>
void set_options(Operator& op, T options) {
  auto stored = std::make_shared<Options>();
  stored->builtin.Set(std::move(options));
  op.options = std::move(stored);
}

}  // namespace tqlint
