#pragma once

#include <optional>

#include "target/limit.h"

namespace tqlint {

/// The first of the Edge TPU compiler's limits that the operation breaks, if it is taken by itself.
std::optional<Breach> edgetpu_breach(const Operation& operation);

}  // namespace tqlint
