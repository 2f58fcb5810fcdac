#include "cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

std::string flag_of(const Option& option) {
  return fmt::format("--{}", option.name);
}

void declare(CLI::App& app, const Option& option, GivenOptions& given) {
  const std::string names =
      option.letter != '\0' ? fmt::format("-{},{}", option.letter, flag_of(option)) : flag_of(option);
  if (option.value.empty()) {
    app.add_flag_callback(names, [&] { given.push_back({&option, ""}); });
    return;
  }
  const auto give_each = [&](const CLI::results_t& values) {
    if (values.size() > 1 && !option.repeats) {
      fail("{} is given more than once", flag_of(option));
    }
    for (const std::string& value : values) {
      given.push_back({&option, value});
    }
    return true;
  };
  app.add_option(names, give_each)
      ->type_name(std::string(option.value))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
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
    flags.push_back(flag_of(option));
  }
  const std::string& first = arguments.unknown_options.front();
  const std::string typed = first.substr(0, first.find('='));
  const std::optional<std::string> near = nearest(typed, flags);
  fail("there is no option {}; {}", typed,
       near ? fmt::format("did you mean {}?", *near) : "see tqlint --help");
}

}  // namespace tqlint
