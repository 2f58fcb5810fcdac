#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/storage.h"

namespace tqlint {

/// Whether a file that starts like this is a zip archive, with members or with none.
inline bool is_zip(std::string_view start) {
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6");
}

/// The most bytes that one compressed member may unpack to.
inline constexpr size_t max_unpacked_bytes = 32'000'000'000;

struct ZipMember {
  std::string name;
  Storage bytes;  ///< As stored.
  size_t method = 0;
  bool encrypted = false;
  size_t unpacked_size = 0;
  size_t checksum = 0;
};

/// The members of a zip or zip64 archive, in its order. Throws Error, naming `path`.
std::vector<ZipMember> zip_members(const Storage& file, const std::string& path);

/// A member that is not compressed is read in place; a deflated one is unpacked here, once.
Storage unpack(const ZipMember& member, const std::string& path);

}  // namespace tqlint
