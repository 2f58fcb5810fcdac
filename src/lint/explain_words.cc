#include "lint/explain_words.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

#include "dataset/ascii.h"
#include "model/types.h"

namespace tqlint {
namespace {

using namespace std::string_view_literals;

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

/// "kTfLiteInt8" and "builtin_code" are several words. "CONV_2D", "Conv2D", "TypeError" and "FlatBuffer" are
/// one.
size_t word_length(std::string_view text) {
  const auto at = [&](size_t index) { return index < text.size() ? text[index] : ' '; };
  const auto goes_on = [&](size_t index) {
    const char before = text[index - 1];
    if (at(index) == '_') {
      return is_upper(text.front()) && !is_lower(before) &&
             (is_upper(at(index + 1)) || is_digit(at(index + 1)));
    }
    if (is_upper(at(index))) {
      const bool starts_word = is_lower(before) || (is_digit(before) && is_lower(at(index + 1)));
      return !starts_word || text.substr(index).starts_with("Error") ||
             (text.substr(0, index) == "Flat" && text.substr(index).starts_with("Buffer"));
    }
    return is_lower(at(index)) || is_digit(at(index));
  };
  size_t length = 1;
  while (goes_on(length)) {
    ++length;
  }
  return length;
}

std::string stem_of(std::string word) {
  static const std::map<std::string_view, std::string_view> synonyms{
      {"cannot", "not"},    {"didn", "not"},       {"doesn", "not"},     {"don", "not"},
      {"couldn", "not"},    {"hasn", "not"},       {"isn", "not"},       {"no", "not"},
      {"ops", "op"},        {"operator", "op"},    {"operators", "op"},  {"operation", "op"},
      {"operations", "op"}, {"dimensions", "dim"}, {"dimension", "dim"}, {"indices", "index"}};
  if (const auto synonym = synonyms.find(word); synonym != synonyms.end()) {
    return std::string(synonym->second);
  }
  constexpr size_t shortest_stem = 3;
  for (const std::string_view ending : {"s"sv, "ation"sv, "ing"sv, "ed"sv, "e"sv}) {
    if (word.ends_with(ending) && word.size() >= ending.size() + shortest_stem) {
      word.resize(word.size() - ending.size());
    }
  }
  return word;
}

/// Kernels print the names of operators and types in capitals.
std::string_view kind_of_word(std::string_view spelled) {
  static const auto kinds = [] {
    std::map<std::string, std::string_view, std::less<>> names;
    for (int code = 0; code <= static_cast<int>(OpCode::MAX); ++code) {
      names.emplace(name_of(static_cast<OpCode>(code)), any_operator);
    }
    for (int type = 0; type <= static_cast<int>(TensorType::MAX); ++type) {
      names.emplace(schema::EnumNameTensorType(static_cast<TensorType>(type)), any_type);
    }
    return names;
  }();
  const auto found = kinds.find(spelled);
  return found == kinds.end() ? "" : found->second;
}

void add_word(std::string_view text, size_t begin, size_t end, std::vector<Word>& words) {
  static const std::set<std::string_view> fillers{
      "a",    "an", "the",  "is",   "are", "was", "were", "be",  "been", "of",    "in",        "on",
      "at",   "by", "for",  "with", "as",  "and", "or",   "it",  "its",  "s",     "t",         "that",
      "this", "do", "does", "did",  "has", "can", "have", "yet", "now",  "could", "currently", "please"};
  const std::string_view spelled = text.substr(begin, end - begin);
  std::string lowered = lowercase(std::string(spelled));
  if (lowered == "unsupported") {
    words.push_back({.stem = "not", .begin = begin});
    lowered = "support";
  }
  if (!fillers.contains(lowered)) {
    words.push_back({stem_of(lowered), std::string(spelled), kind_of_word(spelled), begin});
  }
}

/// The length of the colour code that starts the text, be it real or spelled out by a log. 0 if none does.
size_t colour_code_length(std::string_view text) {
  for (const std::string_view start : {"\x1b["sv, R"(\x1b[)"sv, R"(\033[)"sv, R"(\u001b[)"sv, "^[["sv}) {
    if (text.starts_with(start)) {
      return std::min(text.find_first_not_of("0123456789;", start.size()), text.size() - 1) + 1;
    }
  }
  return 0;
}

}  // namespace

std::vector<Word> words_of(std::string_view text) {
  constexpr std::array comparisons{"!="sv, "=="sv, "<="sv, ">="sv};
  std::vector<Word> words;
  for (size_t at = 0, length = 0; at < text.size(); at += length) {
    const std::string_view rest = text.substr(at);
    const bool joins_sizes = rest.front() == 'x' && at > 0 && (is_digit(text[at - 1]) || text[at - 1] == '?');
    length = 1;
    if (is_digit(rest.front())) {
      int64_t number = 0;
      length = std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data();
      if (!words.empty()) {
        words.back().numbers.push_back(number);
      }
    } else if (std::ranges::count(comparisons, rest.substr(0, 2)) > 0) {
      length = 2;
      add_word(text, at, at + length, words);
    } else if ((is_upper(rest.front()) || is_lower(rest.front())) && !joins_sizes) {
      length = word_length(rest);
      add_word(text, at, at + length, words);
    }
  }
  return words;
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    size_t length = colour_code_length(text);
    // Not as in a Windows path through "\tensorflow" or "\torch", which tells the tool.
    const bool is_tab = text.starts_with(R"(\t)") && (text.size() == 2 || !is_lower(text[2]));
    if (is_tab || text.starts_with(R"(\n)") || text.starts_with("\r\n")) {
      plain += '\n';
      length = 2;
    } else if (length == 0) {
      plain += text.front();
      length = 1;
    }
    text.remove_prefix(length);
  }
  return plain;
}

std::string unwrapped(std::string_view text) {
  std::vector<std::string_view> lines;
  size_t width = 0;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    width = std::max(width, lines.back().size());
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  std::string joined;
  for (const std::string_view line : lines) {
    joined += line;
    joined += line.size() == width ? "" : "\n";
  }
  return joined;
}

}  // namespace tqlint
