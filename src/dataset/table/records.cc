#include "dataset/table/records.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include <iconv.h>

#include "base/error.h"

namespace tqlint {
namespace {

constexpr size_t chunk_bytes = size_t{1} << 18U;
constexpr std::string_view no_break_space = "\u00A0";

Storage from_utf16(const Storage& file, const std::string& path) {
  iconv_t opened = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(opened) == -1) {
    fail("{}: this system cannot decode UTF-16; save the file as UTF-8", path);
  }
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  Spool spool(path);
  std::string output(2 * chunk_bytes, '\0');
  for (size_t offset = 0; offset < file.size();) {
    std::string input(file.read(offset, chunk_bytes).text());
    char* from = input.data();
    char* to = output.data();
    size_t unread = input.size();
    size_t room = output.size();
    iconv(opened, &from, &unread, &to, &room);  // stops at a character that is split or invalid
    if (unread == input.size()) {
      fail("{}: the UTF-16 text is damaged at byte {}", path, offset);
    }
    spool.append(std::as_bytes(std::span(output.data(), to)));
    offset += input.size() - unread;
  }
  return std::move(spool).finish();
}

void trim(std::string& cell) {
  while (cell.ends_with(' ') || cell.ends_with('\t') || cell.ends_with(no_break_space)) {
    cell.resize(cell.size() - (cell.ends_with(no_break_space) ? no_break_space.size() : 1));
  }
  while (cell.starts_with(' ') || cell.starts_with('\t') || cell.starts_with(no_break_space)) {
    cell.erase(0, cell.starts_with(no_break_space) ? no_break_space.size() : 1);
  }
}

}  // namespace

bool is_utf16(std::string_view start) {
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

Storage text_of(const Storage& file, const std::string& path) {
  const Bytes start = file.read(0, 3);
  if (is_utf16(start.text())) {
    return from_utf16(file, path);
  }
  return start.text() == "\xEF\xBB\xBF" ? file.part(start.size(), file.size()) : file;
}

int Records::peek() {
  if (rest_.empty()) {
    chunk_ = text_.read(offset_, chunk_bytes);
    rest_ = chunk_.text();
    offset_ += chunk_.size();
  }
  return rest_.empty() ? end_of_text : static_cast<unsigned char>(rest_.front());
}

int Records::take() {
  const int c = peek();
  if (c == end_of_text) {
    return c;
  }
  rest_.remove_prefix(1);
  if (c != '\r' && c != '\n') {
    return c;
  }
  if (c == '\r' && peek() == '\n') {
    rest_.remove_prefix(1);
  }
  ++line_;
  return '\n';
}

void Records::read_quoted(std::string& cell, Record& record) {
  for (int c = take(); c != end_of_text; c = take()) {
    if (c == '"' && peek() != '"') {
      return;
    }
    cell += static_cast<char>(c == '"' ? take() : c);
  }
  record.unclosed_quote = true;
}

/// Returns whether another cell follows in the record.
bool Records::read_cell(std::string& cell, Record& record) {
  while (peek() == ' ') {
    take();
  }
  if (peek() == '"') {
    take();
    read_quoted(cell, record);
  }
  int c = take();
  for (; c != delimiter_ && c != '\n' && c != end_of_text; c = take()) {
    cell += static_cast<char>(c);
  }
  trim(cell);
  return c == delimiter_;
}

bool Records::next(Record& record) {
  while (peek() != end_of_text) {
    record.line = line_;
    record.unclosed_quote = false;
    // A bare # may be a column's name, or start a spreadsheet's error such as #N/A.
    record.is_comment = peek() == '#' && text_.read(bytes_read(), 2).text() == "# ";
    if (record.is_comment) {
      take();
    }
    size_t filled = 0;
    bool more = true;
    for (size_t column = 0; more; ++column) {
      record.cells.resize(std::max(record.cells.size(), column + 1));  // cells keep their capacity
      record.cells[column].clear();
      more = read_cell(record.cells[column], record);
      filled = record.cells[column].empty() ? filled : column + 1;
    }
    record.cells.resize(filled);
    if (filled > 0) {
      return true;
    }
  }
  return false;
}

}  // namespace tqlint
