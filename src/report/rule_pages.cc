#include "report/rule_pages.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/wording.h"
#include "report/writers.h"

namespace tqlint {
namespace {

bool is_only_a_page(const Rule& rule) {
  return rule.checks.empty();
}

/// Rules that need the same things from the user.
struct Group {
  std::string_view key;
  std::string_view title;
  std::string_view operands;  ///< Of the command that runs them.
  bool needs_data = false;
};

/// In the order of AnyCheck, and then the rules that have no check.
constexpr std::array<Group, 9> rule_groups{{
    {"source", "A frozen graph or a SavedModel", "MODEL.pb"},
    {"graph", "The graph", "MODEL.tflite"},
    {"target", "The graph as it will be quantized", "MODEL.tflite"},
    {"data", "The data", "MODEL.tflite", true},
    {"range", "The calibrated ranges", "MODEL.tflite", true},
    {"quantized", "The quantized graph", "MODEL.tflite", true},
    {"result", "The quantized model", "MODEL.tflite", true},
    {"gate", "Limits, the baseline and the configuration", "MODEL.tflite", true},
    {"page", "The converter and the application, which no file shows", ""},
}};

const Group& group_of(const Rule& rule) {
  if (rule.belongs_to<RunFailure>()) {
    return rule_groups.at(AnyCheck(Check<Calibrated>()).index());  // That is when the model first runs.
  }
  return is_only_a_page(rule) ? rule_groups.back() : rule_groups.at(rule.checks.front().index());
}

/// Empty if there is no command.
std::string command_line(const Rule& rule) {
  const auto [operands, flags] = command_of(rule);
  return operands.empty()
             ? ""
             : fmt::format("tqlint {}{}{}", operands, flags.empty() ? "" : " ", flags_text(flags));
}

std::vector<const Rule*> members_of(const Group& group, std::span<const Rule* const> rules) {
  std::vector<const Rule*> members(rules.begin(), rules.end());
  std::erase_if(members, [&](const Rule* rule) { return &group_of(*rule) != &group; });
  std::ranges::sort(members, {}, &Rule::id);
  return members;
}

std::vector<std::string_view> messages_of(const Rule& rule) {
  std::vector<std::string_view> messages = rule.messages;
  messages.insert(messages.end(), rule.general_messages.begin(), rule.general_messages.end());
  return messages;
}

struct Section {
  std::string_view key;
  std::string_view title;
  std::string_view text;
};

std::array<Section, 4> sections_of(const Rule& rule) {
  return {{{"detects", is_only_a_page(rule) ? "What it is" : "What it detects", rule.page.detects},
           {"hurts", "Why it hurts", rule.page.hurts},
           {"example", "Example", rule.page.example},
           {"remedy", "What to do", rule.page.remedy}}};
}

std::string title_text(const Rule& rule, const Terminal& terminal) {
  return fmt::format("{}: {}\n", paint(terminal, Ink::blue, rule.id),
                     paint(terminal, Ink::bold, wrap(terminal, rule.summary, rule.id.size() + 2, "  ")));
}

std::string page_text(const Rule& rule, const Terminal& terminal) {
  const auto heading = [&](std::string_view title) {
    return fmt::format("\n{}\n", paint(terminal, Ink::bold, title));
  };
  std::string text = title_text(rule, terminal);
  for (const Section& section : sections_of(rule)) {
    text += heading(section.title) + paragraphs(terminal, section.text, "  ");
  }
  text += messages_of(rule).empty() ? "" : heading("Messages that it explains");
  for (const std::string_view message : messages_of(rule)) {
    text += fmt::format("  {}\n", wrap(terminal, message, 2, "    "));
  }
  if (!command_line(rule).empty()) {
    text +=
        heading("To check a model") + fmt::format("  {}\n", paint(terminal, Ink::green, command_line(rule)));
  }
  return text;
}

std::string cause_text(const Explanation::Cause& cause, const Terminal& terminal) {
  const Rule& rule = *cause.rule;
  return title_text(rule, terminal) +
         footnote(terminal, "explains", cause.quoted.empty() ? "" : fmt::format("\"{}\"", cause.quoted)) +
         footnote(terminal, "what", is_only_a_page(rule) ? rule.page.detects : "") +
         footnote(terminal, "why", rule.page.hurts) + footnote(terminal, "example", rule.page.example) +
         footnote(terminal, "help", rule.page.remedy);
}

bool is_shown_by(const Report* found, const Rule& rule) {
  return found != nullptr && std::ranges::count(found->findings, rule.id, &Finding::rule) > 0;
}

/// Those that the model shows or, if it shows none, all.
std::vector<Explanation::Cause> causes_left(const Explanation& explanation, const Report* found) {
  std::vector<Explanation::Cause> causes = explanation.causes;
  std::erase_if(causes, [&](const auto& cause) { return !is_shown_by(found, *cause.rule); });
  return causes.empty() ? explanation.causes : causes;
}

/// The commands that tell the causes apart, each once, and then the one for the likeliest page.
std::string next_text(const Explanation& explanation, const Report* found, const Terminal& terminal) {
  const std::optional<Target> target = explanation.facts.target;
  std::vector<std::string> lines;
  if (found == nullptr) {
    lines.emplace_back("tqlint explain \"TEXT\" MODEL.tflite");
  }
  for (const auto& [rule, quoted] : explanation.causes) {
    const Invocation command = command_of(*rule);
    const Flag* own_target = command.flag("target");
    const bool is_for_another_target =
        target && own_target != nullptr && own_target->value != traits_of(*target).name;
    const bool was_run = found != nullptr && command.flag("data") == nullptr;
    const std::string line = command_line(*rule);
    if (!line.empty() && !is_for_another_target && !was_run && std::ranges::count(lines, line) == 0) {
      lines.push_back(line);
    }
  }
  std::string commands;
  for (const std::string& line : lines) {
    commands += fmt::format("  {}\n", paint(terminal, Ink::green, line));
  }
  return fmt::format(
      "{}{}For the whole page, run:\n  {}\n",
      commands.empty() ? "" : "To look for this in your model, run:\n", commands,
      paint(terminal, Ink::green, fmt::format("tqlint explain {}", explanation.causes.front().rule->id)));
}

/// A run that could not look for the cause says nothing against it.
std::string_view unconfirmed_text(const Rule& rule, const Report& found) {
  if (is_only_a_page(rule) && rule.when_asked == nullptr) {
    return "cannot confirm this cause, which no file shows";
  }
  const bool lacks_samples =
      command_of(rule).flag("data") != nullptr && !(found.stages && found.stages->as<Sampled>());
  return lacks_samples ? "cannot confirm this cause without samples" : "does not confirm this cause";
}

std::string no_match_text(std::span<const Rule> all_rules, const Explanation& explanation,
                          const Terminal& terminal) {
  const Rule* suggested = suggested_rule(all_rules, explanation.asked);
  const Target target = explanation.facts.target.value_or(Target::litert);
  const std::string flag =
      target == Target::litert ? "" : fmt::format(" --target {}", traits_of(target).name);
  return paragraphs(
      terminal,
      suggested != nullptr
          ? fmt::format("No rule has that id. Did you mean '{}'?", suggested->id)
          : "No rule has that id or explains that text. The cause often stands above the last line, "
            "so give the whole log. `tqlint rules` lists the rules. If the text is about a model, "
            "this looks for every cause that the model and its data can show:\n"
            "  tqlint MODEL.tflite --data SAMPLES" +
                flag,
      "");
}

nlohmann::ordered_json rule_list(std::span<const Rule* const> rules) {
  nlohmann::ordered_json document{{"schema_version", 1}, {"rules", nlohmann::ordered_json::array()}};
  for (const Rule* rule : rules) {
    nlohmann::ordered_json object{
        {"rule", rule->id}, {"summary", rule->summary}, {"stage", group_of(*rule).key}};
    for (const Section& section : sections_of(*rule)) {
      object[std::string(section.key)] = section.text;
    }
    object["messages"] = messages_of(*rule);
    if (!command_line(*rule).empty()) {
      object["command"] = command_line(*rule);
    }
    document["rules"].push_back(std::move(object));
  }
  return document;
}

/// Markdown needs an empty line between paragraphs, and a fence round code.
std::string markdown_of(std::string_view page) {
  std::string text;
  bool in_code = false;
  for (const std::string_view line : lines_of(page)) {
    if (line.empty()) {
      continue;
    }
    const bool is_code = line.starts_with("  ");
    text += in_code && !is_code ? "\n```" : "";
    text += text.empty() ? "" : "\n";
    text += (in_code && is_code) || text.empty() ? "" : "\n";
    text += is_code && !in_code ? "```\n" : "";
    text += line.substr(is_code ? 2 : 0);
    in_code = is_code;
  }
  return in_code ? text + "\n```" : text;
}

}  // namespace

Invocation command_of(const Rule& rule) {
  if (!rule.command.operands.empty()) {
    return rule.command;
  }
  if (!rule.targets.empty() && std::ranges::count(rule.targets, Target::litert) == 0) {
    return {"MODEL.tflite", {{"target", std::string(traits_of(rule.targets.front()).name)}}};
  }
  Invocation command{group_of(rule).operands};
  if (group_of(rule).needs_data) {
    command.flags.push_back({"data", "SAMPLES"});
  }
  if (rule.needs_baseline) {
    command.flags.push_back({"baseline", "OLD.json"});
  }
  return command;
}

std::string rules_text(std::span<const Rule* const> rules, const Terminal& terminal) {
  size_t widest = 0;
  for (const Rule* rule : rules) {
    widest = std::max(widest, rule->id.size());
  }
  const std::string indent(widest + 4, ' ');
  std::string text;
  for (const Group& group : rule_groups) {
    const std::vector<const Rule*> members = members_of(group, rules);
    if (members.empty()) {
      continue;
    }
    text += paint(terminal, Ink::bold, group.title) + "\n";
    for (const Rule* rule : members) {
      text += fmt::format("  {}  {}\n", paint(terminal, Ink::blue, fmt::format("{:{}}", rule->id, widest)),
                          wrap(terminal, rule->summary, indent.size(), indent));
    }
    text += "\n";
  }
  return text + "For a rule's page, run: tqlint explain RULE\n";
}

std::string explanation_text(std::span<const Rule> all_rules, const Explanation& explanation,
                             const Report* found, const Terminal& terminal) {
  const std::vector<Explanation::Cause> causes = causes_left(explanation, found);
  const std::string findings = found == nullptr ? "" : findings_text(*found, terminal);
  if (causes.empty()) {
    return findings + no_match_text(all_rules, explanation, terminal);
  }
  if (causes.front().quoted.empty() && found == nullptr) {
    return page_text(*causes.front().rule, terminal);
  }
  std::string text =
      causes.size() > 1 ? fmt::format("{} causes fit this text, the closest first.\n\n", causes.size()) : "";
  for (const Explanation::Cause& cause : causes) {
    text += cause_text(cause, terminal) + "\n";
  }
  if (!explanation.facts.numbers.empty()) {
    text += paragraphs(terminal, fmt::to_string(fmt::join(explanation.facts.numbers, " ")), "") + "\n";
  }
  if (is_shown_by(found, *causes.front().rule)) {
    return fmt::format("{}{} shows this cause:\n\n{}", text, printable(found->model), findings);
  }
  if (found != nullptr && found->status != Status::error) {
    text +=
        fmt::format("{} {}.\n\n", printable(found->model), unconfirmed_text(*causes.front().rule, *found));
  }
  return text + findings + next_text(explanation, found, terminal);
}

std::string explanation_markdown(std::span<const Rule> all_rules, const Explanation& explanation,
                                 const Report* found) {
  const std::vector<Explanation::Cause> causes = causes_left(explanation, found);
  std::string text;
  for (const auto& [rule, quoted] : causes) {
    text += fmt::format("## {}\n\n{}\n", rule->id, rule_markdown(*rule));
  }
  if (causes.empty()) {
    constexpr Terminal unwrapped{.width = 1000};  // Each line becomes a paragraph.
    text += markdown_of(no_match_text(all_rules, explanation, unwrapped)) + "\n\n";
  }
  if (found == nullptr || found->status == Status::error) {
    return text;
  }
  text += "## In your model\n\n";
  if (!causes.empty() && !is_shown_by(found, *causes.front().rule)) {
    text += fmt::format("The model {}.\n\n", unconfirmed_text(*causes.front().rule, *found));
  }
  return text + findings_markdown(*found);
}

std::string explanation_json(const Explanation& explanation, const Report* found) {
  std::vector<const Rule*> rules;
  std::ranges::transform(causes_left(explanation, found), std::back_inserter(rules),
                         &Explanation::Cause::rule);
  nlohmann::ordered_json document = rule_list(rules);
  if (!explanation.facts.numbers.empty()) {
    document["numbers"] = explanation.facts.numbers;
  }
  if (found != nullptr) {
    document["findings"] = nlohmann::ordered_json::parse(to_json({found, 1}))["findings"];
  }
  return json_safe_for_logs(document.dump(2)) + "\n";
}

std::string rules_json(std::span<const Rule* const> rules) {
  return rule_list(rules).dump(2) + "\n";
}

std::string rule_markdown(const Rule& rule) {
  std::string text = fmt::format("{}.\n", rule.summary);
  for (const Section& section : sections_of(rule)) {
    const std::string body = markdown_of(section.text);
    text += fmt::format("\n**{}.**{}{}\n", section.title, body.starts_with("```") ? "\n\n" : " ", body);
  }
  if (!messages_of(rule).empty()) {
    text += "\n**Messages that it explains.**\n\n```text\n";
    for (const std::string_view message : messages_of(rule)) {
      text += fmt::format("{}\n", message);
    }
    text += "```\n";
  }
  return text;
}

std::string rules_markdown(std::span<const Rule> rules) {
  std::vector<const Rule*> all;
  for (const Rule& rule : rules) {
    all.push_back(&rule);
  }
  std::string index =
      "# Rules\n\n"
      "<!-- Generated from the files in rules/. -->\n\n"
      "An **error** means that conversion will fail, the file will not run, or the result is damaged. A "
      "**warning** may hurt, and a **note** is worth knowing. `tqlint explain RULE` prints one of these "
      "pages. "
      "`tqlint explain \"TEXT\"` finds the rules behind a message from another tool, and `tqlint explain -` "
      "reads a whole traceback from standard input. [errors.md](errors.md) says how to read the messages "
      "that are "
      "listed here.\n";
  std::string pages;
  for (const Group& group : rule_groups) {
    const std::vector<const Rule*> members = members_of(group, all);
    if (members.empty()) {
      continue;
    }
    index += fmt::format("\n| {} | |\n|---|---|\n", group.title);
    pages += fmt::format("\n## {}\n", group.title);
    for (const Rule* rule : members) {
      index += fmt::format("| [`{0}`](#{0}) | {1} |\n", rule->id, rule->summary);
      pages += fmt::format("\n### {}\n\n{}", rule->id, rule_markdown(*rule));
    }
  }
  return index + pages;
}

}  // namespace tqlint
