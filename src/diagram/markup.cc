#include "diagram/markup.h"

#include <fmt/format.h>

#include "base/text.h"
#include "measure/measurements.h"
#include "report/wording.h"

namespace tqlint::diagram {
namespace {

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  std::string result;
  size_t from = 0;
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, from)) {
    result.append(text, from, at - from).append(replacement);
    from = at + old.size();
  }
  text = result.append(text, from);
}

/// The bytes that the first `count` characters of valid UTF-8 take.
size_t bytes_of(std::string_view text, size_t count) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_character = (static_cast<unsigned char>(text[i]) & 0xC0U) != 0x80U;
    if (starts_character && count-- == 0) {
      return i;
    }
  }
  return text.size();
}

/// XML has no way to hold U+FFFE and U+FFFF, though they are valid UTF-8.
std::string xml_characters(std::string_view text) {
  std::string result = printable(text);
  replace_all(result, "\xEF\xBF\xBE", "\\ufffe");
  replace_all(result, "\xEF\xBF\xBF", "\\uffff");
  return result;
}

}  // namespace

std::string markup_text(std::string_view text) {
  std::string result = xml_characters(text);
  replace_all(result, "&", "&amp;");
  replace_all(result, "<", "&lt;");
  replace_all(result, ">", "&gt;");
  replace_all(result, "\"", "&quot;");
  return result;
}

std::string label_text(std::string_view text) {
  std::string result = markup_text(text);
  replace_all(result, "\\", "\\\\");
  // Graphviz takes an element with nothing in it, or with only a bracket, for a syntax error.
  replace_all(result, "]", "&#93;");
  return result.find_first_not_of(' ') == std::string::npos ? "&#160;" : result;
}

std::vector<std::string> wrapped(std::string_view text, size_t width, size_t most) {
  const std::string shown = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = shown; !rest.empty();) {
    if (lines.size() == most) {
      lines.back() += " ...";
      break;
    }
    const size_t limit = bytes_of(rest, width);
    const size_t space = limit < rest.size() ? rest.rfind(' ', limit) : std::string_view::npos;
    const bool ends_at_space = space != std::string_view::npos;
    lines.emplace_back(rest.substr(0, ends_at_space ? space : limit));
    rest.remove_prefix(ends_at_space ? space + 1 : limit);
  }
  return lines;
}

std::string decibels(double figure) {
  return figure >= exact_db ? "exact" : fmt::format("{:.1f} dB", figure);
}

std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

std::string verdict_text(const Report& report) {
  return report.status == Status::error ? report.error : tally_text(report);
}

}  // namespace tqlint::diagram
