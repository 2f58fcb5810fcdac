#include "lint/explain.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "dataset/ascii.h"
#include "lint/explain_complaint.h"

namespace tqlint {
namespace {

/// Text as an id is spelled. The report shows one as error[rnn-loop], which people paste whole.
std::string as_id(std::string_view text) {
  if (const size_t open = text.find('['); open != std::string_view::npos) {
    text = text.substr(open + 1, text.find(']', open) - open - 1);
  }
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  std::string id = lowercase(std::string(text.substr(0, text.find_last_not_of(blanks) + 1)));
  std::ranges::replace_if(id, [](char c) { return c == '_' || c == ' '; }, '-');
  return id;
}

/// How well a message fits, the best last. A line gets only the causes with its best fit.
enum class Closeness { fragment, remark, complaint, general, failed_check, reworded, whole };

constexpr size_t longest_quote = 200;

struct Match {
  Explanation::Cause cause;
  std::pair<Closeness, double> rank;
  std::pair<size_t, size_t> lines;  ///< Where the first and the last start.
};

size_t start_of_line(const PastedText& text, size_t offset) {
  return text.text.rfind('\n', offset) + 1;
}

std::string_view lines_of(const PastedText& text, const MessageMatch& match) {
  const size_t begin = start_of_line(text, text.words[match.first].begin);
  return std::string_view(text.text).substr(begin,
                                            text.text.find('\n', text.words[match.last].begin) - begin);
}

/// With the numbers that may follow the last word.
std::string quoted_from(const PastedText& text, const MessageMatch& match) {
  const size_t begin = text.text.find_last_of(" \t\n", text.words[match.first].begin) + 1;
  const size_t word_end = text.text.find_first_of(" \t\n", text.words[match.last].end());
  const size_t end = text.text.find_first_not_of(" 0123456789.,'()[]!=-", word_end);
  std::string quoted = text.text.substr(begin, end - begin);
  quoted.erase(quoted.find_last_not_of(" ([-") + 1);
  std::ranges::replace(quoted, '\n', ' ');
  return shortened(printable(quoted), longest_quote);
}

/// Each message of the rules that the text holds, best first.
std::vector<Match> matches_in(std::span<const Rule> rules, const PastedText& pasted,
                              const MessageFacts& facts) {
  std::vector<MessagePattern> patterns;
  std::vector<std::pair<const Rule*, bool>> owners;
  for (const Rule& rule : rules) {
    for (const auto* messages : {&rule.messages, &rule.general_messages}) {
      std::ranges::transform(*messages, std::back_inserter(patterns), pattern_of);
      owners.resize(patterns.size(), {&rule, messages == &rule.general_messages});
    }
  }
  weigh_terms(patterns);
  // With what its numbers mean, so that a rule's message can go by that.
  const PastedText text(fmt::format("{}\n{}", pasted.text, fmt::join(facts.numbers, "\n")));
  std::vector<Match> matches;
  for (size_t index = 0; index < patterns.size(); ++index) {
    const auto [rule, is_general] = owners[index];
    const MessagePattern& pattern = patterns[index];
    if (const auto match = find_pattern(text, pattern)) {
      const Closeness vague = complains(lines_of(text, *match)) ? Closeness::general : Closeness::remark;
      const Closeness own = match->is_whole ? Closeness::whole : Closeness::reworded;
      matches.push_back({{rule, quoted_from(text, *match)},
                         {is_general ? vague : own, match->weight},
                         {start_of_line(text, text.words[match->first].begin),
                          start_of_line(text, text.words[match->last].begin)}});
    } else if (const auto fragment = find_fragment(pasted, pattern)) {
      matches.push_back({{rule, quoted_from(pasted, *fragment)}, {Closeness::fragment, fragment->weight}});
    }
  }
  for (const Complaint& complaint : complaints_in(text)) {
    const size_t line = start_of_line(text, complaint.line.data() - text.text.data());
    const Closeness closeness = complaint.is_failed_check ? Closeness::failed_check : Closeness::complaint;
    for (const std::string_view id : complaint.rules) {
      // The sentences on the numbers follow the text, and complain of nothing.
      if (const auto rule = std::ranges::find(rules, id, &Rule::id);
          rule != rules.end() && line < pasted.text.size()) {
        matches.push_back(
            {{&*rule, shortened(printable(complaint.line), longest_quote)}, {closeness, 0}, {line, line}});
      }
    }
  }
  std::ranges::stable_sort(matches, std::greater{}, &Match::rank);
  return matches;
}

}  // namespace

Explanation explain(std::span<const Rule> rules, std::string_view id_or_pasted_text) {
  constexpr size_t most_causes = 3;
  constexpr double least_share_of_general = 0.75;  // One that is much vaguer than the best adds nothing.
  Explanation explanation{.asked = std::string(id_or_pasted_text)};
  if (const auto named = std::ranges::find(rules, as_id(id_or_pasted_text), &Rule::id);
      named != rules.end()) {
    explanation.causes = {{&*named}};
    return explanation;
  }
  const std::string plain = without_escapes(id_or_pasted_text);
  const std::array texts{PastedText(plain), PastedText(unwrapped(plain))};
  explanation.facts.target = facts_of(texts.front()).target;  // It says where to look even with no match.
  std::vector<Match> best;
  for (const PastedText& text : texts) {
    MessageFacts facts = facts_of(text);
    std::vector<Match> matches = matches_in(rules, text, facts);
    if (!matches.empty() && (best.empty() || matches.front().rank > best.front().rank)) {
      best = std::move(matches);
      explanation.facts = std::move(facts);
    }
  }
  for (const Match& match : best) {
    const auto [closeness, weight] = best.front().rank;
    const bool is_vague = closeness == Closeness::general || closeness == Closeness::remark;
    const double least_weight = is_vague ? least_share_of_general * weight : 0;
    const bool is_new =
        std::ranges::count(explanation.causes, match.cause.rule, &Explanation::Cause::rule) == 0;
    const auto is_outranked_by = [&](const Match& other) {
      return other.rank.first > match.rank.first && other.lines.first <= match.lines.second &&
             match.lines.first <= other.lines.second;
    };
    // What is vaguer than a failed check mostly follows from the fault, and is no other.
    const auto is_another_fault = [&] {
      return match.rank.first >= Closeness::failed_check && std::ranges::none_of(best, is_outranked_by);
    };
    if (is_new && explanation.causes.size() < most_causes &&
        (match.rank >= std::pair(closeness, least_weight) || is_another_fault())) {
      explanation.causes.push_back(match.cause);
    }
  }
  return explanation;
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

}  // namespace tqlint
