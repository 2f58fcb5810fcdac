#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tqlint {

/// What the text is written for.
struct Terminal {
  bool has_colour = false;
  size_t width = 110;
};

enum class Ink { plain, bold, faint, red, yellow, green, blue };

/// `text` in an ink, where the terminal has colour.
std::string paint(const Terminal& terminal, Ink ink, std::string_view text);

/// One paragraph as lines of at most the terminal's width, with every control character spelled out. The
/// first line is to follow `used` columns of something else; the others start with `indent`.
std::string wrap(const Terminal& terminal, std::string_view text, size_t used, std::string_view indent);

/// The same in at most `columns`. The first name in quotes gives way, and then the last words.
std::string in_one_line(std::string_view whole, size_t columns);

/// Each line of `text` is a paragraph, or code if it starts with a space.
std::string paragraphs(const Terminal& terminal, std::string_view text, std::string_view indent);

/// The same after "   = label: ". Nothing if there is no text.
std::string footnote(const Terminal& terminal, std::string_view label, std::string_view text);

/// Finished text, with what a CI runner would take for a command spelled out: GitHub's obeys "::" at the
/// start of a line, be it indented, and "##[" anywhere.
std::string safe_for_logs(std::string_view finished);

/// The same for a JSON document, whose strings keep their values.
std::string json_safe_for_logs(std::string_view json);

/// Columns of text, each as wide as its widest cell.
struct Table {
  enum class Align {
    left,
    right,
    shrink  ///< Left, and shortened if the table is too wide.
  };
  struct Row {
    std::vector<std::string> cells;
    Ink ink = Ink::plain;
  };

  std::vector<Align> columns;
  std::vector<Row> rows;
};

/// A line for each row, with every control character spelled out.
std::string render(const Terminal& terminal, Table table, std::string_view indent);

}  // namespace tqlint
