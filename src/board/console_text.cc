#include "board/console_text.h"

#include <algorithm>
#include <charconv>

#include "dataset/ascii.h"

namespace tqlint {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";
constexpr std::string_view separators = " \t,;[](){}";
constexpr size_t nowhere = std::string_view::npos;

std::string without_colours(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    if (line.starts_with("\x1b[")) {
      line.remove_prefix(std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1);
    } else {
      plain += line.front();
      line.remove_prefix(1);
    }
  }
  return plain;
}

/// Without the offset before a row of `xxd` or `hexdump -C`, and the characters after it.
std::string_view without_margins(std::string_view line) {
  constexpr size_t offset_digits = 8;
  const bool has_offset = line.starts_with("000") && line.find_first_not_of(hex_digits) == offset_digits;
  if (has_offset && line[offset_digits] == ':') {
    line.remove_prefix(std::min(line.find_first_not_of(": ", offset_digits), line.size()));
    return line.substr(0, line.find("  "));
  }
  if (has_offset && line.find(" |") != nowhere) {
    line.remove_prefix(offset_digits);
  }
  return line.substr(0, line.find(" |"));
}

bool is_number(std::string_view word) {
  if (is_hex(word.starts_with("0x") ? word.substr(2) : word)) {
    return true;
  }
  word.remove_prefix(word.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size();
}

/// The words of a label, without what changes from line to line.
std::string label_of(std::string_view text) {
  if (const size_t stamp_end = text.find(" -> "); stamp_end != nowhere && is_digit(text.front())) {
    text.remove_prefix(stamp_end);
  }
  std::string label;
  bool is_apart = false;
  for (const char c : text) {
    if (c >= 'a' && c <= 'z') {
      label += is_apart ? std::string{' ', c} : std::string{c};
    }
    is_apart = (c < 'a' || c > 'z') && !label.empty();
  }
  return label;
}

struct Line {
  std::string label;
  std::vector<std::string> numbers;
  bool opens_list = false;  ///< It ends like "scores:" or "scores = [".
};

Line parse_line(std::string_view text) {
  const size_t mark = text.find_last_of(":=>");
  const size_t start = mark == nowhere ? 0 : mark + 1;
  Line line;
  size_t end = text.size();
  while (end > start) {
    const size_t last = text.find_last_not_of(separators, end - 1);
    if (last == nowhere || last < start) {
      end = start;
      break;
    }
    const size_t gap = text.find_last_of(separators, last);
    const size_t first = gap == nowhere ? start : std::max(gap + 1, start);
    const std::string_view word = text.substr(first, last + 1 - first);
    if (!is_number(word)) {
      break;
    }
    line.numbers.emplace_back(word);
    end = first;
  }
  std::ranges::reverse(line.numbers);
  line.label = label_of(text.substr(0, end));
  line.opens_list = end == start;
  return line;
}

}  // namespace

bool is_hex(std::string_view word) {
  return !word.empty() && word.find_first_not_of(hex_digits) == nowhere;
}

std::vector<PrintedLine> printed_lines(std::string_view text) {
  std::vector<PrintedLine> all;
  std::string label;
  bool is_dump = false;
  while (!text.empty()) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    const std::string plain = lowercase(without_colours(text.substr(0, length)));
    text.remove_prefix(std::min(length + 1, text.size()));

    // `hexdump -C` ends with an offset alone.
    const bool ends_dump = is_dump && plain.starts_with("000") && is_hex(plain);
    is_dump = plain.empty() ? is_dump : plain.ends_with('|');
    Line line = parse_line(without_margins(plain));
    if (!line.label.empty()) {
      label = line.numbers.empty() && !line.opens_list ? "" : line.label;
    }
    if (!line.numbers.empty() && !ends_dump) {
      all.push_back({label, std::move(line.numbers)});
    }
  }
  return all;
}

}  // namespace tqlint
