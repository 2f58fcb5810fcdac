// The directory is read here, not by libzip, which does not tell where a member lies (so threads could not
// read it in place) and which loads OpenSSL at every start. Offsets are those of PKWARE's APPNOTE, section 4.
#include "dataset/zip.h"

#include <memory>
#include <new>

#include <zlib.h>

#include "base/error.h"
#include "base/text.h"
#include "dataset/little_endian.h"

namespace tqlint {
namespace {

constexpr size_t stored = 0;
constexpr size_t deflated = 8;
constexpr size_t chunk_bytes = size_t{1} << 18U;

[[noreturn]] void damaged(const std::string& path) {
  fail("{}: the archive is cut short or damaged", path);
}

struct Directory {
  size_t offset = 0;
  size_t members = 0;
};

Directory find_directory(const Storage& file, const std::string& path) {
  constexpr size_t end_size = 22;
  constexpr size_t locator_size = 20;
  const size_t tail_size = std::min(file.size(), locator_size + end_size + 0xFFFF);  // with any comment
  const Bytes tail = file.read(file.size() - tail_size, tail_size);
  const size_t end = tail.text().rfind("PK\5\6");
  if (end == std::string_view::npos || end + end_size > tail.size()) {
    damaged(path);
  }
  if (end < locator_size || !tail.text().substr(end - locator_size).starts_with("PK\6\7")) {
    return {little_endian(tail, end + 16, 4), little_endian(tail, end + 10, 2)};
  }
  const Bytes end64 = file.read(little_endian(tail, end - locator_size + 8, 8), 56);
  if (!end64.text().starts_with("PK\6\6")) {
    damaged(path);
  }
  return {little_endian(end64, 48, 8), little_endian(end64, 32, 8)};
}

/// Replaces each field that is all ones with the next number of the zip64 extension.
void widen(const Bytes& extensions, std::initializer_list<size_t*> fields) {
  size_t at = 0;
  while (at < extensions.size() && little_endian(extensions, at, 2) != 1) {
    at += 4 + little_endian(extensions, at + 2, 2);
  }
  at += 4;
  for (size_t* field : fields) {
    if (*field == 0xFFFFFFFF) {
      *field = little_endian(extensions, at, 8);
      at += 8;
    }
  }
}

/// Reads the directory entry at `offset` and moves past it.
ZipMember read_entry(const Storage& file, size_t& offset, const std::string& path) {
  const Bytes entry = file.read(offset, 46);
  if (entry.size() < 46 || !entry.text().starts_with("PK\1\2")) {
    damaged(path);
  }
  const size_t name_size = little_endian(entry, 28, 2);
  const size_t extensions_size = little_endian(entry, 30, 2);
  ZipMember member{.name = std::string(file.read(offset + entry.size(), name_size).text()),
                   .method = little_endian(entry, 10, 2),
                   .encrypted = (little_endian(entry, 8, 2) & 1U) != 0,
                   .unpacked_size = little_endian(entry, 24, 4),
                   .checksum = little_endian(entry, 16, 4)};
  size_t size = little_endian(entry, 20, 4);
  size_t start = little_endian(entry, 42, 4);
  widen(file.read(offset + entry.size() + name_size, extensions_size),
        {&member.unpacked_size, &size, &start});
  offset += entry.size() + name_size + extensions_size + little_endian(entry, 32, 2);

  const Bytes local = file.read(start, 30);
  member.bytes = file.part(start + 30 + little_endian(local, 26, 2) + little_endian(local, 28, 2), size);
  if (!local.text().starts_with("PK\3\4") || member.bytes.size() != size) {
    damaged(path);
  }
  return member;
}

Storage inflated(const ZipMember& member, const std::string& path) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  Spool spool(path);
  Bytes input;
  std::vector<Bytef> output(chunk_bytes);
  uLong checksum = 0;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      input = member.bytes.read(stream.total_in, chunk_bytes);
      stream.next_in = input.as<Bytef>().data();
      stream.avail_in = input.size();
    }
    stream.next_out = output.data();
    stream.avail_out = output.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if ((status != Z_OK && status != Z_STREAM_END) || stream.total_out > member.unpacked_size) {
      damaged(path);
    }
    const std::span<const Bytef> produced = std::span(output).first(output.size() - stream.avail_out);
    checksum = crc32_z(checksum, produced.data(), produced.size());
    spool.append(std::as_bytes(produced));
  }
  if (checksum != member.checksum) {
    damaged(path);
  }
  return std::move(spool).finish();
}

}  // namespace

std::vector<ZipMember> zip_members(const Storage& file, const std::string& path) {
  auto [offset, count] = find_directory(file, path);
  std::vector<ZipMember> members;
  while (members.size() < count) {
    members.push_back(read_entry(file, offset, path));
  }
  return members;
}

Storage unpack(const ZipMember& member, const std::string& path) {
  if (member.encrypted || (member.method != stored && member.method != deflated)) {
    fail("{}: {} is encrypted, or compressed in a way that NumPy does not write; save it with np.savez", path,
         member.name);
  }
  if (member.method == stored) {
    return member.bytes;
  }
  if (member.unpacked_size > max_unpacked_bytes) {
    fail(
        "{}: {} unpacks to {}, over the limit on unpacked archive size of {}; save it with np.savez, which "
        "does not compress",
        path, member.name, byte_count(member.unpacked_size), byte_count(max_unpacked_bytes));
  }
  return inflated(member, path);
}

}  // namespace tqlint
