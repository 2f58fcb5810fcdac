#include "model/archive.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "model/format.h"

namespace tqlint {
namespace {

// The records of PKWARE's APPNOTE.TXT, section 4.3. Zip libraries neither say where an archive starts nor
// move one.
constexpr std::string_view file_header = "PK\3\4";
constexpr std::string_view directory_entry = "PK\1\2";
constexpr std::string_view directory_end = "PK\5\6";
constexpr std::string_view directory_end64 = "PK\6\6";
constexpr std::string_view locator64 = "PK\6\7";
constexpr size_t directory_entry_size = 46;
constexpr size_t directory_end_size = 22;
constexpr size_t directory_end64_size = 56;
constexpr size_t locator64_size = 20;
constexpr size_t max_comment_size = 0xFFFF;
/// In a 4-byte field, this says that the value is in an 8-byte field elsewhere.
constexpr uint64_t see_zip64 = 0xFFFFFFFF;

struct Field {
  size_t at;
  size_t width;
};

/// Every field of a zip file that holds a position, and what those positions count from.
struct Positions {
  std::vector<Field> fields;
  uint64_t shift = 0;  ///< Added to a field's value, modulo 2^64, this gives an index into the bytes.
  uint64_t start = 0;  ///< The index of the zip file's first byte.
};

/// Zero for a field outside the bytes, which then fails one of the checks on signatures.
uint64_t value_of(std::string_view bytes, Field field) {
  uint64_t value = 0;
  if (field.at <= bytes.size() && field.width <= bytes.size() - field.at) {
    std::memcpy(&value, bytes.data() + field.at, field.width);
  }
  return value;
}

bool has_record(std::string_view bytes, uint64_t at, std::string_view signature, size_t size) {
  return at <= bytes.size() && size <= bytes.size() - at && bytes.substr(at).starts_with(signature);
}

/// The field of a directory entry that locates its file's header.
std::optional<Field> header_position(std::string_view bytes, size_t entry) {
  const Field narrow{entry + 42, 4};
  if (value_of(bytes, narrow) != see_zip64) {
    return narrow;
  }
  size_t extra = entry + directory_entry_size + value_of(bytes, {entry + 28, 2});
  const size_t extras_end = std::min<size_t>(extra + value_of(bytes, {entry + 30, 2}), bytes.size());
  while (extra < extras_end && value_of(bytes, {extra, 2}) != 1) {
    extra += 4 + value_of(bytes, {extra + 2, 2});
  }
  // Extra field 1 holds whichever of the two sizes and the position did not fit, in that order.
  Field wide{extra + 4, 8};
  for (const size_t size_at : {entry + 20, entry + 24}) {
    wide.at += value_of(bytes, {size_at, 4}) == see_zip64 ? 8 : 0;
  }
  return wide.at + wide.width <= extras_end ? std::optional(wide) : std::nullopt;
}

/// Reads the directory of the zip file whose last record is at `end`.
std::optional<Positions> positions_from(std::string_view bytes, size_t end) {
  Positions positions;
  Field directory_size{end + 12, 4};
  Field directory_position{end + 16, 4};
  const size_t end64 = end - locator64_size - directory_end64_size;
  if (has_record(bytes, end64, directory_end64, directory_end64_size) &&
      has_record(bytes, end - locator64_size, locator64, locator64_size)) {
    if (value_of(bytes, directory_position) != see_zip64) {
      positions.fields.push_back(directory_position);
    }
    positions.fields.push_back({end - locator64_size + 8, 8});
    directory_size = {end64 + 40, 8};
    directory_position = {end64 + 48, 8};
    end = end64;
  }
  if (value_of(bytes, directory_size) > end) {
    return std::nullopt;
  }
  positions.fields.push_back(directory_position);
  positions.start = end - value_of(bytes, directory_size);
  positions.shift = positions.start - value_of(bytes, directory_position);

  for (size_t entry = positions.start; entry != end;) {
    const bool is_entry = entry < end && has_record(bytes, entry, directory_entry, directory_entry_size);
    const std::optional<Field> field = is_entry ? header_position(bytes, entry) : std::nullopt;
    if (!field || !has_record(bytes, value_of(bytes, *field) + positions.shift, file_header, 0)) {
      return std::nullopt;
    }
    positions.fields.push_back(*field);
    positions.start = std::min(positions.start, value_of(bytes, *field) + positions.shift);
    // A name, extra fields and a comment follow, each with its length.
    entry += directory_entry_size + value_of(bytes, {entry + 28, 2}) + value_of(bytes, {entry + 30, 2}) +
             value_of(bytes, {entry + 32, 2});
  }
  return positions;
}

std::optional<Positions> positions_in(std::string_view bytes) {
  const size_t searched = bytes.size() - std::min(bytes.size(), directory_end_size + max_comment_size);
  const size_t found = bytes.substr(searched).rfind(directory_end);
  if (found == std::string_view::npos ||
      !has_record(bytes, searched + found, directory_end, directory_end_size)) {
    return std::nullopt;
  }
  return positions_from(bytes, searched + found);
}

}  // namespace

Bytes find_archive(const Bytes& tail) {
  if (const std::optional<Positions> positions = positions_in(tail.text())) {
    return tail.slice(positions->start, tail.size() - positions->start);
  }
  const size_t after_padding = tail.text().substr(0, 2 * blob_alignment).find_first_not_of('\0');
  if (has_record(tail.text(), after_padding, file_header, 0)) {
    fail("truncated or damaged: the zip archive of labels that follows the model is not whole");
  }
  return {};
}

void relocate_archive(std::span<std::byte> archive, size_t position) {
  const std::string_view bytes(reinterpret_cast<const char*>(archive.data()), archive.size());
  const std::optional<Positions> positions = positions_in(bytes);
  if (!positions) {
    return;
  }
  // Past 4 GB a narrow field cannot hold its position, so all stay as they are: wrong by the same amount.
  const bool has_narrow_field =
      std::ranges::any_of(positions->fields, [](Field field) { return field.width == 4; });
  if (has_narrow_field && position + archive.size() >= see_zip64) {
    return;
  }
  for (const Field field : positions->fields) {
    const uint64_t moved = value_of(bytes, field) + positions->shift + position;
    std::memcpy(archive.data() + field.at, &moved, field.width);
  }
}

}  // namespace tqlint
