#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace tqlint {

/// The computed tensor or input that the user means, in a subgraph that an application calls. `name` is a
/// tensor's name, an input's or output's, a layer's (for its last tensor), or else a tensor's number in the
/// user's file, each with `SIGNATURE:` in front if need be. Throws an Error that starts with `option` unless
/// there is just one.
Place find_tensor(const Model& model, std::string_view name, std::string_view option);

/// A short name by which `find_tensor` finds this very tensor.
std::string name_to_find(const Model& model, Place tensor);

}  // namespace tqlint
