#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dataset/storage.h"

namespace tqlint {

/// Whether text that starts like this has the byte-order mark of UTF-16.
bool is_utf16(std::string_view start);

/// The file as 8-bit text with no byte-order mark; UTF-16 becomes UTF-8. Throws Error, naming `path`.
Storage text_of(const Storage& file, const std::string& path);

/// A row of a table, which a quoted cell may spread over several lines.
struct Record {
  size_t line = 0;                 ///< Where it starts, from 1.
  std::vector<std::string> cells;  ///< Unquoted and trimmed, without the empty ones at the end.
  bool is_comment = false;         ///< It started with "# ", which is not in the cells.
  bool unclosed_quote = false;

  std::string_view cell(size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
};

/// Splits text into records as RFC 4180 says, with any line ending. A space as delimiter stands for any run.
class Records {
 public:
  Records(Storage text, char delimiter) : text_(std::move(text)), delimiter_(delimiter) {}

  /// Reads the next record that is not empty. False at the end.
  bool next(Record& record);

  size_t bytes_read() const { return offset_ - rest_.size(); }

 private:
  static constexpr int end_of_text = -1;

  int peek();
  int take();  ///< Gives any line ending as '\n'.
  bool read_cell(std::string& cell, Record& record);
  void read_quoted(std::string& cell, Record& record);

  Storage text_;
  char delimiter_;
  Bytes chunk_;
  std::string_view rest_;  ///< Of the chunk.
  size_t offset_ = 0;
  size_t line_ = 1;
};

}  // namespace tqlint
