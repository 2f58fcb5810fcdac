#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "model/foreign.h"

namespace tqlint {

/// What a file is and what to do about it, if its first bytes show that it is no data that tqlint reads.
std::optional<std::string_view> describe_foreign(const Bytes& start);
std::optional<std::string_view> describe_foreign(FileKind kind);

}  // namespace tqlint
