#include "lint/explain_match.h"

#include <algorithm>
#include <array>
#include <vector>

#include "model/types.h"

namespace tqlint {
namespace {

using namespace std::string_view_literals;

constexpr size_t nowhere = std::string_view::npos;

// Lengths are of squeezed text.
constexpr size_t longest_name = 1000;  ///< Converters name a tensor after every node that they fused into it.
constexpr size_t shortest_fragment = 16;
constexpr size_t shortest_telling = 26;  ///< Less plain English than this could come from any program.

/// The share of a sentence's own words that must be there. Releases differ in how a message ends.
constexpr double least_matched_share = 0.75;

constexpr std::array topics{"tflite"sv, "tensorflow"sv, "litert"sv,   "quantiz"sv,  "edgetpu"sv,   "keras"sv,
                            "ethos"sv,  "converter"sv,  "calibrat"sv, "subgraph"sv, "nodenumber"sv};
constexpr std::array error_labels{""sv, "error:"sv, "valueerror:"sv, "runtimeerror:"sv};

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != nowhere;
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

/// Keeps the letters, in lower case, the bits of a type such as int8, and the signs that no wrapping, quoting
/// or number brings in.
std::string squeeze(std::string_view text) {
  std::string squeezed;
  bool in_type = false;
  while (!text.empty()) {
    const char c = text.front();
    const size_t skipped = text.starts_with(R"(\n)") ? 2 : colour_code_length(text);
    text.remove_prefix(std::max<size_t>(skipped, 1));
    if (skipped > 0 || c == '\n' || c == '\r') {
      continue;
    }
    if (in_type && is_digit(c)) {
      squeezed += c;
      continue;
    }
    const bool is_kept = is_upper(c) || is_lower(c) || "_:=!<"sv.find(c) != nowhere;
    if (is_kept) {
      squeezed += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    in_type = is_kept && (squeezed.ends_with("int") || squeezed.ends_with("float"));
  }
  return squeezed;
}

/// A stretch of a message.
struct Piece {
  enum class Kind {
    words,    ///< Must be there.
    name,     ///< May differ.
    anything  ///< A placeholder, a source file or the class of an exception.
  };
  Kind kind = Kind::words;
  std::string text;
};

using Sentence = std::vector<Piece>;

Piece::Kind kind_of_character(std::string_view word) {
  const size_t open = word.find('<');
  const bool is_placeholder = open != nowhere && word.find('>', open) != nowhere;
  const std::string letters = squeeze(word);
  const bool is_capitals = std::ranges::any_of(word, is_upper) && std::ranges::none_of(word, is_lower);
  if (is_placeholder || word.ends_with("Error:") || contains(word, ".cc") ||
      (is_capitals && (letters == "n" || letters == "m" || letters == "name"))) {
    return Piece::Kind::anything;
  }
  const size_t last = word.find_last_not_of(".,'");
  const bool is_numbered =
      last != nowhere && last > 0 && is_digit(word[last]) && (word[last - 1] == '_' || word[last - 1] == ':');
  return is_capitals || is_numbered || word.starts_with("'tf.") ? Piece::Kind::name : Piece::Kind::words;
}

std::vector<Sentence> sentences_of(std::string_view message) {
  std::vector<Sentence> sentences(1);
  bool starts_clause = true;
  while (!message.empty()) {
    const std::string_view word = message.substr(0, message.find(' '));
    message.remove_prefix(std::min(message.size(), word.size() + 1));
    Sentence& sentence = sentences.back();
    const bool ends_in_path = message.empty() && contains(word, "/");
    const Piece::Kind kind = ends_in_path ? Piece::Kind::name : kind_of_character(word);
    const std::string text = squeeze(word);
    if (!starts_clause && !sentence.empty() && sentence.back().kind == kind) {
      sentence.back().text += text;
    } else if (!text.empty()) {
      sentence.push_back({kind, text});
    }
    starts_clause = word.ends_with(',') || message.starts_with("was not true");
    if (word.ends_with('.') && !message.empty() && is_upper(message.front())) {
      sentences.emplace_back();
    }
  }
  // A message that is one name, such as SIGSEGV, has nothing else to be known by.
  if (sentences.front().size() == 1) {
    sentences.front().front().kind = Piece::Kind::words;
  }
  return sentences;
}

size_t length_of_words(const Sentence& sentence) {
  size_t length = 0;
  for (const Piece& piece : sentence) {
    length += piece.kind == Piece::Kind::words ? piece.text.size() : 0;
  }
  return length;
}

/// Whether a name ends the text or, where a placeholder follows it, stands near the end.
bool precedes(std::string_view text, std::string_view name, bool directly) {
  constexpr size_t near = 100;
  return directly ? text.ends_with(name)
                  : contains(text.substr(text.size() - std::min(text.size(), near)), name);
}

/// Follows a sentence through the text, from an occurrence of its first words at `begin`.
std::optional<MessageMatch> follow(std::string_view text, const Sentence& sentence, size_t first,
                                   size_t begin) {
  MessageMatch match{.begin = begin, .end = begin};
  size_t words = 0;
  for (size_t index = 0; index < sentence.size(); ++index) {
    const Piece& piece = sentence[index];
    const std::string_view rest = text.substr(match.end, longest_name + piece.text.size());
    if (piece.kind == Piece::Kind::name) {
      const bool is_same = index < first ? precedes(text.substr(0, begin), piece.text, index + 1 == first)
                                         : rest.starts_with(piece.text);
      match.score += is_same ? piece.text.size() : 0;
      match.has_other_names |= !is_same;
    } else if (piece.kind == Piece::Kind::words) {
      const size_t at = rest.find(piece.text);
      if (at == nowhere) {
        break;
      }
      words += piece.text.size();
      match.end += at + piece.text.size();
    }
  }
  match.score += words;
  const bool is_enough =
      static_cast<double>(words) >= least_matched_share * static_cast<double>(length_of_words(sentence));
  return is_enough ? std::optional(match) : std::nullopt;
}

/// Whether a sentence is evidence by itself. "Operation not supported" is not, but the name of a variable is.
bool is_telling(const Sentence& sentence) {
  const auto has_identifier = [](const Piece& piece) {
    return piece.kind == Piece::Kind::words && (contains(piece.text, "_") || piece.text.starts_with("flex"));
  };
  return length_of_words(sentence) >= shortest_telling || std::ranges::any_of(sentence, has_identifier);
}

std::optional<MessageMatch> find_sentence(const PastedText& text, const Sentence& sentence) {
  const auto anchor = std::ranges::find(sentence, Piece::Kind::words, &Piece::kind);
  if (anchor == sentence.end()) {
    return std::nullopt;
  }
  const bool counts_anywhere = text.is_on_topic || is_telling(sentence);
  const std::string_view squeezed = text.squeezed;
  std::optional<MessageMatch> best;
  for (size_t at = squeezed.find(anchor->text); at != nowhere; at = squeezed.find(anchor->text, at + 1)) {
    if (!counts_anywhere && std::ranges::count(error_labels, squeezed.substr(0, at)) == 0) {
      continue;
    }
    const std::optional<MessageMatch> match = follow(squeezed, sentence, anchor - sentence.begin(), at);
    if (match && (!best || match->score > best->score)) {
      best = match;
    }
  }
  return best;
}

bool names_an_operator(std::string_view text) {
  constexpr size_t shortest = 6;  // ADD, LOG and WHERE are also words of other languages.
  for (int code = 0; code <= static_cast<int>(OpCode::MAX); ++code) {
    const std::string name = name_of(static_cast<OpCode>(code));
    if (name.size() >= shortest && contains(text, name)) {
      return true;
    }
  }
  return false;
}

}  // namespace

PastedText read_pasted(std::string_view text) {
  PastedText pasted{.squeezed = squeeze(text)};
  const auto is_mentioned = [&](std::string_view topic) { return contains(pasted.squeezed, topic); };
  pasted.is_on_topic = std::ranges::any_of(topics, is_mentioned) || names_an_operator(text);
  return pasted;
}

std::optional<MessageMatch> find_message(const PastedText& text, std::string_view message) {
  std::optional<MessageMatch> whole;
  bool is_first = true;
  for (const Sentence& sentence : sentences_of(message)) {
    const bool stands_alone = is_first || is_telling(sentence);
    is_first = false;
    const std::optional<MessageMatch> match = find_sentence(text, sentence);
    if (match && whole) {
      whole->score += match->score;
    } else if (match && stands_alone) {
      whole = match;
    }
  }
  const size_t length = text.squeezed.size();
  if (!whole && length >= shortest_fragment && contains(squeeze(message), text.squeezed)) {
    return MessageMatch{.end = length, .score = length - 1};
  }
  return whole;
}

}  // namespace tqlint
