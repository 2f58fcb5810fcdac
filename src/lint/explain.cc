#include "lint/explain.h"

#include <algorithm>

#include "base/text.h"
#include "lint/explain_match.h"

namespace tqlint {
namespace {

/// Text as an id is spelled. The report shows one as error[rnn-loop], which people paste whole.
std::string as_id(std::string_view text) {
  if (const size_t open = text.find('['); open != std::string_view::npos) {
    text = text.substr(open + 1, text.find(']', open) - open - 1);
  }
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  std::string id(text.substr(0, text.find_last_not_of(blanks) + 1));
  for (char& c : id) {
    if (c == '_' || c == ' ') {
      c = '-';
    } else if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    }
  }
  return id;
}

struct Match {
  const Rule* rule = nullptr;
  std::string_view message;
  MessageMatch match;
};

/// Each message of the rules that the text holds, best first.
std::vector<Match> candidates_in(std::span<const Rule> rules, std::string_view pasted_text) {
  const PastedText text = read_pasted(pasted_text);
  std::vector<Match> candidates;
  for (const Rule& rule : rules) {
    for (const std::string_view message : rule.messages) {
      if (const std::optional<MessageMatch> match = find_message(text, message)) {
        candidates.push_back({&rule, message, *match});
      }
    }
  }
  std::ranges::stable_sort(candidates, std::greater{}, [](const Match& candidate) {
    return std::pair(!candidate.match.has_other_names, candidate.match.score);
  });
  return candidates;
}

/// Whether the text reads as another rule's message exactly where it reads as this one with other names.
bool is_outdone(const Match& candidate, std::span<const Match> all) {
  return candidate.match.has_other_names && std::ranges::any_of(all, [&](const Match& other) {
           return !other.match.has_other_names && other.match.begin < candidate.match.end &&
                  candidate.match.begin < other.match.end;
         });
}

}  // namespace

bool is_id_of(const Rule& rule, std::string_view text) {
  return as_id(text) == rule.id;
}

std::vector<const Rule*> explain(std::span<const Rule> rules, std::string_view id_or_pasted_text) {
  if (const auto named = std::ranges::find(rules, as_id(id_or_pasted_text), &Rule::id);
      named != rules.end()) {
    return {&*named};
  }
  const std::vector<Match> candidates = candidates_in(rules, id_or_pasted_text);
  std::vector<const Rule*> found;
  for (const Match& candidate : candidates) {
    if (!is_outdone(candidate, candidates) && std::ranges::count(found, candidate.rule) == 0) {
      found.push_back(candidate.rule);
    }
  }
  return found;
}

const Rule* suggested_rule(std::span<const Rule> rules, std::string_view text) {
  constexpr size_t shortest = 3;
  constexpr size_t longest = 40;
  const std::string typed = as_id(text);
  if (typed.size() < shortest || typed.size() > longest) {
    return nullptr;
  }
  std::vector<std::string> ids;
  for (const Rule& rule : rules) {
    ids.emplace_back(rule.id);
  }
  const std::string meant = nearest(typed, ids).value_or(typed);
  const auto holds_it = [&](const Rule& rule) { return rule.id.find(meant) != std::string_view::npos; };
  const auto found = std::ranges::find_if(rules, holds_it);
  return found == rules.end() ? nullptr : &*found;
}

std::string_view message_in(const Rule& rule, std::string_view pasted_text) {
  const std::vector<Match> candidates = candidates_in({&rule, 1}, pasted_text);
  return candidates.empty() ? std::string_view() : candidates.front().message;
}

}  // namespace tqlint
