#include "dataset/npz_writer.h"

#include <zlib.h>

#include "base/error.h"
#include "dataset/npy.h"

namespace tqlint {
namespace {

constexpr size_t zip_version = 20;
constexpr size_t first_day = 0x21;  // 1 January 1980, the earliest that the format has.

/// A little-endian field of a header.
std::string field(size_t value, size_t size) {
  if (value >> (8 * size) != 0) {
    fail("the arrays are too many or too large for a .npz file");
  }
  std::string bytes;
  for (size_t i = 0; i < size; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string zeros(size_t count) {
  return std::string(count, '\0');  // NOLINT(modernize-return-braced-init-list): braces would list two.
}

/// What a member's own header and its entry in the directory both hold.
std::string description_of(const std::string& name, const Bytes& content) {
  const size_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
  const std::string size = field(content.size(), 4);
  const std::string flags_method_and_time = zeros(6);
  return field(zip_version, 2) + flags_method_and_time + field(first_day, 2) + field(checksum, 4) + size +
         size + field(name.size(), 2) + zeros(2);
}

}  // namespace

Bytes npz_file(std::span<const NamedArray> arrays) {
  std::string members;
  std::string directory;
  for (const NamedArray& array : arrays) {
    const std::string name = array.name + ".npy";
    const Bytes content = npy_file(array.elements, array.shape);
    const std::string description = description_of(name, content);
    directory += fmt::format("PK\1\2{}{}{}{}{}", field(zip_version, 2), description, zeros(10),
                             field(members.size(), 4), name);
    members += fmt::format("PK\3\4{}{}{}", description, name, content.text());
  }
  const std::string count = field(arrays.size(), 2);
  const std::string end =
      "PK\5\6" + zeros(4) + count + count + field(directory.size(), 4) + field(members.size(), 4) + zeros(2);
  return Bytes::of(members + directory + end);
}

}  // namespace tqlint
