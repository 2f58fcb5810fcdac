#include "dataset/table/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "dataset/ascii.h"

namespace tqlint {
namespace {

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::string_view consume_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

bool consume_group_separator(std::string_view& text, char mark) {
  const std::array<std::string_view, 6> separators{
      mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
  return std::ranges::any_of(separators,
                             [&](std::string_view separator) { return consume(text, separator); });
}

/// The cell as `from_chars` takes it, if its groups of thousands are sound.
std::optional<std::string> plain_spelling(std::string_view text, char mark) {
  std::string plain;
  if (consume(text, "-") || consume(text, "\u2212")) {
    plain = "-";
  } else if (consume(text, "+") && text.starts_with('-')) {
    return std::nullopt;
  }
  const std::string_view leading = consume_digits(text);
  plain += leading;
  while (consume_group_separator(text, mark)) {
    const std::string_view group = consume_digits(text);
    if (leading.empty() || leading.size() > 3 || leading.front() == '0' || group.size() != 3) {
      return std::nullopt;
    }
    plain += group;
    if (text.starts_with('e') || text.starts_with('E')) {  // 1.234e5 has no thousands
      return std::nullopt;
    }
  }
  if (consume(text, {&mark, 1})) {
    plain += '.';
  }
  return plain += text;
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char mark) {
  if (mark == '.') {
    if (const std::optional<double> value = parse_plain(cell)) {
      return value;
    }
  }
  if (const std::optional<std::string> plain = plain_spelling(cell, mark)) {
    if (const std::optional<double> value = parse_plain(*plain)) {
      return value;
    }
  }
  const std::string word = lowercase(std::string(cell));
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

bool is_number(std::string_view cell) {
  return parse_number(cell, '.') || parse_number(cell, ',');
}

}  // namespace tqlint
