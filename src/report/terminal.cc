#include "report/terminal.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/format.h>

#include "base/text.h"
#include "report/wording.h"

namespace tqlint {
namespace {

constexpr std::string_view column_gap = "  ";
constexpr size_t narrowest_column = 16;

std::vector<size_t> column_widths(const Terminal& terminal, const Table& table, size_t indent) {
  std::vector<size_t> widths(table.columns.size());
  for (const Table::Row& row : table.rows) {
    for (size_t column = 0; column < row.cells.size(); ++column) {
      widths[column] = std::max(widths[column], length_of(row.cells[column]));
    }
  }
  const size_t total =
      std::accumulate(widths.begin(), widths.end(), indent + ((widths.size() - 1) * column_gap.size()));
  const auto shrinking = std::ranges::find(table.columns, Table::Align::shrink);
  if (total > terminal.width && shrinking != table.columns.end()) {
    size_t& width = widths[shrinking - table.columns.begin()];
    width -= std::min(total - terminal.width, width - std::min(width, narrowest_column));
  }
  return widths;
}

/// With `bracket` in place of the last character of each "##[".
std::string with_commands_broken(std::string_view text, std::string_view bracket) {
  std::string result;
  for (const char c : text) {
    if (c == '[' && result.ends_with("##")) {
      result += bracket;
    } else {
      result += c;
    }
  }
  return result;
}

}  // namespace

std::string paint(const Terminal& terminal, Ink ink, std::string_view text) {
  static constexpr std::array codes{"", "1", "2", "1;31", "1;33", "1;32", "1;34"};
  if (!terminal.has_colour || ink == Ink::plain) {
    return std::string(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(ink)], text);
}

std::string wrap(const Terminal& terminal, std::string_view text, size_t used, std::string_view indent) {
  const std::string safe = printable(text);
  std::string result;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    if (!result.empty() && used + 1 + length_of(word) > terminal.width) {
      result += fmt::format("\n{}", indent);
      used = indent.size();
    } else if (!result.empty()) {
      result += ' ';
      ++used;
    }
    result += word;
    used += length_of(word);
  }
  return result;
}

std::string in_one_line(std::string_view whole, size_t columns) {
  constexpr size_t shortest_name = 12;
  std::string text = printable(whole);
  if (const size_t quote = text.find(" '"); length_of(text) > columns && quote != std::string::npos) {
    const size_t start = quote + 2;
    const std::string name = text.substr(start, text.find('\'', start) - start);
    const size_t room = columns - std::min(columns, length_of(text) - length_of(name));
    text.replace(start, name.size(), shortened(name, std::max(room, shortest_name)));
  }
  if (length_of(text) <= columns) {
    return text;
  }
  constexpr std::string_view ellipsis = " ...";
  const std::string lines = wrap({.width = columns}, text, ellipsis.size(), "");
  return fmt::format("{}{}", lines_of(lines).front(), ellipsis);
}

std::string paragraphs(const Terminal& terminal, std::string_view text, std::string_view indent) {
  std::string result;
  for (const std::string_view line : lines_of(text)) {
    if (!line.empty()) {
      result += fmt::format("{}{}\n", indent,
                            line.starts_with(' ') ? paint(terminal, Ink::green, printable(line))
                                                  : wrap(terminal, line, indent.size(), indent));
    }
  }
  return result;
}

std::string footnote(const Terminal& terminal, std::string_view label, std::string_view text) {
  const std::string lead = fmt::format("   = {}: ", label);
  const std::string body = paragraphs(terminal, text, std::string(lead.size(), ' '));
  return body.empty() ? body : paint(terminal, Ink::bold, lead) + body.substr(lead.size());
}

std::string render(const Terminal& terminal, Table table, std::string_view indent) {
  for (Table::Row& row : table.rows) {
    std::ranges::transform(row.cells, row.cells.begin(),
                           [](const std::string& cell) { return printable(cell); });
  }
  const std::vector<size_t> widths = column_widths(terminal, table, indent.size());
  std::string result;
  for (const Table::Row& row : table.rows) {
    std::string line;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      const std::string cell = shortened(row.cells[column], widths[column]);
      const std::string padding(widths[column] - length_of(cell), ' ');
      line += table.columns[column] == Table::Align::right ? padding + cell : cell + padding;
      line += widths[column] > 0 ? column_gap : "";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    result += fmt::format("{}{}\n", indent, paint(terminal, row.ink, line));
  }
  return result;
}

std::string json_safe_for_logs(std::string_view json) {
  return with_commands_broken(json, "\\u005b");
}

std::string safe_for_logs(std::string_view finished) {
  std::string text = with_commands_broken(finished, "\\x5b");
  for (size_t at = text.find("::"); at != std::string::npos; at = text.find("::", at + 1)) {
    const size_t before = std::string_view(text).substr(0, at).find_last_not_of(' ');
    if (before == std::string::npos || text[before] == '\n') {
      text.replace(at, 1, "\\x3a");
    }
  }
  return text;
}

}  // namespace tqlint
