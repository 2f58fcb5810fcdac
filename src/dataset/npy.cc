#include "dataset/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "base/text.h"
#include "dataset/foreign.h"
#include "dataset/little_endian.h"

namespace tqlint {
namespace {

constexpr std::string_view kind_codes = "biuf";  // in the order of ElementType::Kind
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr char foreign_order = native_order == '<' ? '>' : '<';

constexpr size_t max_header_bytes = size_t{1} << 20U;
constexpr size_t max_rank = 64;  // NumPy's own
constexpr size_t transposed_block_bytes = size_t{16} << 20U;

/// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (32, 24, 2), }
class Header {
 public:
  Header(const Storage& file, std::string name) : name_(std::move(name)) {
    const Bytes start = file.read(0, 12);
    if (!start.text().starts_with(npy_magic)) {
      fail("{}: {}", name_, describe_foreign(file.read(0, 64)).value_or("this is not a NumPy .npy file"));
    }
    if (start.size() < 12) {
      fail("{}: the file is cut short within its header", name_);
    }
    const uint64_t version = little_endian(start, 6, 1);
    if (version < 1 || version > 3) {
      fail("{}: .npy format version {} is unknown; tqlint reads versions 1 to 3", name_, version);
    }
    const size_t prefix = version == 1 ? 10 : 12;
    const size_t length = little_endian(start, 8, prefix - 8);
    if (length > max_header_bytes) {
      fail("{}: the .npy header is damaged, or past the limit of {}", name_, byte_count(max_header_bytes));
    }
    size_ = prefix + length;
    if (size_ > file.size()) {
      fail("{}: the file is cut short within its header", name_);
    }
    text_ = file.read(prefix, length).text();
    std::ranges::replace(text_, '"', '\'');
    std::erase(text_, ' ');
  }

  size_t size() const { return size_; }

  bool fortran_order() const {
    const std::string_view value = value_of("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) {
      damaged("fortran_order");
    }
    return value.starts_with("True");
  }

  Shape shape() const {
    std::string_view rest = value_of("shape");
    if (!rest.starts_with('(')) {
      damaged("shape");
    }
    rest.remove_prefix(1);
    Shape shape;
    while (!rest.starts_with(')')) {
      int dimension = 0;
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), dimension);
      if (error == std::errc::result_out_of_range) {
        fail("{}: an axis of the array is past the limit of {}; use a part of the data", name_,
             counted(std::numeric_limits<int>::max(), "element"));
      }
      if (error != std::errc() || dimension < 0 || shape.size() == max_rank) {
        damaged("shape");
      }
      shape.push_back(dimension);
      rest.remove_prefix(end - rest.data());
      rest.remove_prefix(std::min(rest.find_first_not_of("L,"), rest.size()));  // Python 2 wrote 32L
    }
    return shape;
  }

  ElementType type() const {
    const std::string_view value = value_of("descr");
    if (value.starts_with('[')) {
      refuse("records with named fields", "numpy.lib.recfunctions.structured_to_unstructured(x)");
    }
    const size_t end = value.find('\'', 1);
    if (!value.starts_with('\'') || end == std::string_view::npos || end < 3) {
      damaged("descr");
    }
    const std::string_view code = value.substr(2, end - 2);
    if (code.starts_with('O')) {
      refuse("pickled Python objects, which tqlint never loads", "np.stack(x).astype(np.float32)");
    }
    std::optional<ElementType> type = type_coded(code);
    if (!type) {
      const bool text = code.starts_with('U') || code.starts_with('S');
      refuse(text ? "text" : fmt::format("elements of type '{}'", code), "x.astype(np.float32)");
    }
    type->swapped = value[1] == foreign_order;
    return *type;
  }

 private:
  static std::optional<ElementType> type_coded(std::string_view code) {
    const size_t kind = kind_codes.find(code.front());
    if (kind == std::string_view::npos || code.size() != 2) {
      return std::nullopt;
    }
    const ElementType type{static_cast<ElementType::Kind>(kind), static_cast<size_t>(code[1] - '0')};
    const size_t least = type.kind == ElementType::Kind::real ? 2 : 1;
    const size_t most = type.kind == ElementType::Kind::boolean ? 1 : 8;
    if (!std::has_single_bit(type.size) || type.size < least || type.size > most) {
      return std::nullopt;
    }
    return type;
  }

  /// The header from the key's value on.
  std::string_view value_of(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const size_t at = text_.find(label);
    if (at == std::string::npos) {
      damaged(key);
    }
    return std::string_view(text_).substr(at + label.size());
  }

  [[noreturn]] void damaged(std::string_view part) const {
    fail("{}: the .npy header is damaged: its {} cannot be read", name_, part);
  }

  [[noreturn]] void refuse(std::string_view contents, std::string_view conversion) const {
    fail<NotNumbers>("{}: the array holds {}; save plain numbers with np.save(path, {})", name_, contents,
                     conversion);
  }

  std::string name_;
  std::string text_;
  size_t size_ = 0;
};

/// Where the element that is `index`th in column-major order lies in row-major order.
size_t row_major_index(size_t index, std::span<const int> shape) {
  size_t result = 0;
  for (const int dimension : shape) {
    result = result * dimension + index % dimension;
    index /= dimension;
  }
  return result;
}

/// In a column-major array each row is spread over the whole file, so rows are gathered once, many at a time.
Storage gather_rows(const Array& column_major, const std::string& name) {
  const std::span<const int> row_shape = std::span(column_major.shape).subspan(1);
  const size_t size = column_major.type.size;
  const size_t row_bytes = column_major.row_bytes();
  const size_t block_rows = std::max<size_t>(1, transposed_block_bytes / row_bytes);
  Spool spool(name);
  std::vector<std::byte> block;
  for (size_t first = 0; first < column_major.rows(); first += block_rows) {
    const size_t rows = std::min(block_rows, column_major.rows() - first);
    block.resize(rows * row_bytes);
    for (size_t column = 0; column < row_bytes / size; ++column) {
      const Bytes run = column_major.storage.read((column * column_major.rows() + first) * size, rows * size);
      const size_t offset = row_major_index(column, row_shape) * size;
      for (size_t row = 0; row < rows; ++row) {
        std::memcpy(&block[row * row_bytes + offset], run.data() + row * size, size);
      }
    }
    spool.append(block);
  }
  return std::move(spool).finish();
}

}  // namespace

Array read_npy(const Storage& file, const std::string& name) {
  const Header header(file, name);
  Array array{header.type(), header.shape(), file.part(header.size(), file.size())};
  if (array.shape.empty()) {
    array.shape = {1};
  }
  const std::optional<size_t> count = checked_element_count(array.shape);
  if (!count || *count > array.storage.size() / array.type.size) {
    fail("{}: the file is cut short: {} {} needs more than the {} of data that it has", name,
         name_of(array.type), to_string(array.shape), counted(array.storage.size(), "byte"));
  }
  const size_t bytes = *count * array.type.size;
  if (array.storage.read(bytes, npy_magic.size()).text() == npy_magic) {
    fail(
        "{}: the file holds several arrays, one after another; save them as one with np.save(path, "
        "np.stack(arrays))",
        name);
  }
  if (header.fortran_order() && bytes > 0) {
    array.storage = gather_rows(array, name);
  }
  return array;
}

Bytes npy_file(const Elements& elements, const Shape& shape) {
  constexpr size_t prefix = 10;
  constexpr size_t alignment = 64;
  std::string dimensions;
  for (const int dimension : shape) {
    dimensions += fmt::format("{},", dimension);
  }
  const ElementType type = elements.type;
  std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   type.swapped ? foreign_order : native_order,
                                   kind_codes[static_cast<size_t>(type.kind)], type.size, dimensions);
  header.append(alignment - 1 - (prefix + header.size()) % alignment, ' ');
  header += '\n';
  std::string file(npy_magic);
  file += {1, 0, static_cast<char>(header.size() & 0xFFU), static_cast<char>(header.size() >> 8U)};
  file += header;
  file += elements.bytes.text();
  return Bytes::of(file);
}

}  // namespace tqlint
