#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"

namespace tqlint {
namespace {

std::string long_flag_of(const Option& option) {
  return fmt::format("--{}", option.name);
}

void declare(CLI::App& app, const Option& option, GivenOptions& given) {
  const std::string names = option.letter != '\0' ? fmt::format("-{},{}", option.letter, long_flag_of(option))
                                                  : long_flag_of(option);
  if (option.value.empty()) {
    app.add_flag_callback(names, [&] { given.push_back({&option, ""}); });
    return;
  }
  const auto give = [&](const CLI::results_t& values) {
    if (!option.repeats && is_given(given, option.name)) {
      fail("{} is given more than once", long_flag_of(option));
    }
    given.push_back({&option, values.back()});
    return true;
  };
  // In the user's order, since the last pattern wins even among several options.
  app.add_option(names, give)->type_name(std::string(option.value))->trigger_on_parse();
}

/// A lone dash is standard output, and a negative number is a value.
bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && !is_digit(word[1]) && word[1] != '.';
}

/// CLI11 gives an option the next word whatever that is, and does so after a bare equals sign too.
void refuse_missing_values(std::span<const std::string> words) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    for (const Option& option : all_options()) {
      if (option.value.empty()) {
        continue;
      }
      const std::string flag = long_flag_of(option);
      if (words[i] == flag + "=") {
        fail("{} needs a value: {}", flag, option.value);
      }
      const bool is_named = words[i] == flag || words[i] == std::string{'-', option.letter};
      if (is_named && i + 1 < words.size() && is_flag(words[i + 1])) {
        fail("{0} needs a value, {1}, but {2} follows it; if that is the value, write {3}={2}", words[i],
             option.value, words[i + 1], flag);
      }
    }
  }
}

}  // namespace

Format format_in(std::span<const std::string> words) {
  GivenOptions given;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--format" && i + 1 < words.size()) {
      given.push_back({find_option("format"), words[i + 1]});
    } else if (words[i].starts_with("--format=")) {
      given.push_back({find_option("format"), words[i].substr(words[i].find('=') + 1)});
    }
  }
  return settings_from(given).format;
}

Arguments parse_arguments(std::span<const std::string> words) {
  refuse_missing_values(words);
  Arguments arguments;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  app.add_flag_callback("-h,--help", [&] { arguments.wants_help = true; });
  app.add_flag_callback("--version", [&] { arguments.wants_version = true; });
  const auto take_operands = [&](const CLI::results_t& values) {
    arguments.operands = values;
    return true;
  };
  app.add_option("operands", take_operands)->expected(0, -1)->allow_extra_args();
  for (const Option& option : all_options()) {
    declare(app, option, arguments.options);
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    fail("{}", error.what());
  }
  arguments.unknown_options = app.remaining();
  std::erase(arguments.unknown_options, "--");
  return arguments;
}

void refuse_unknown_options(const Arguments& arguments) {
  if (arguments.unknown_options.empty()) {
    return;
  }
  std::vector<std::string> flags{"--help", "--version"};
  for (const Option& option : all_options()) {
    flags.push_back(long_flag_of(option));
  }
  const std::string& first = arguments.unknown_options.front();
  const std::string typed = first.substr(0, first.find('='));
  const std::optional<std::string> near = nearest(typed, flags);
  fail("there is no option {}; {}", typed,
       near ? fmt::format("did you mean {}?", *near) : "see tqlint --help");
}

}  // namespace tqlint
