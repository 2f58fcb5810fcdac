#pragma once

#include <cstddef>
#include <cstdint>

namespace tqlint {

/// The only `Model.version` that runtimes accept.
inline constexpr uint32_t format_version = 3;

/// The alignment of every buffer that is written, counted from the start of the file.
inline constexpr size_t blob_alignment = 16;

}  // namespace tqlint
