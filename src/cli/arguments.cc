#include "cli/arguments.h"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.h"
#include "base/text.h"
#include "job/option_table.h"

namespace tqlint {
namespace {

using Command = Invocation::Command;

std::string flag_of(const Option& option) {
  return fmt::format("--{}", option.name);
}

void set_format_first(std::span<const std::string> arguments, Settings& settings) {
  const Option& option = *std::ranges::find(all_options(), "format", &Option::name);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--format" && i + 1 < arguments.size()) {
      set_option(option, arguments[i + 1], settings);
    } else if (arguments[i].starts_with("--format=")) {
      set_option(option, arguments[i].substr(arguments[i].find('=') + 1), settings);
    }
  }
}

void declare(CLI::App& app, const Option& option, Settings& settings) {
  const std::string names =
      option.letter != '\0' ? fmt::format("-{},{}", option.letter, flag_of(option)) : flag_of(option);
  if (option.value.empty()) {
    app.add_flag_callback(names, [&] { set_option(option, "", settings); });
    return;
  }
  const auto set_each = [&](const CLI::results_t& values) {
    if (values.size() > 1 && !option.repeats) {
      fail("{} is given more than once", flag_of(option));
    }
    for (const std::string& value : values) {
      set_option(option, value, settings);
    }
    return true;
  };
  app.add_option(names, set_each)
      ->type_name(std::string(option.value))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void refuse_unknown_options(const std::vector<std::string>& extras) {
  std::vector<std::string> flags{"--help", "--version"};
  for (const Option& option : all_options()) {
    flags.push_back(flag_of(option));
  }
  for (const std::string& extra : extras) {
    if (extra != "--") {
      const std::string typed = extra.substr(0, extra.find('='));
      const std::optional<std::string> near = nearest(typed, flags);
      fail("there is no option {}; {}", typed,
           near ? fmt::format("did you mean {}?", *near) : "see tqlint --help");
    }
  }
}

void check_operands(const Invocation& invocation) {
  const size_t count = invocation.operands.size();
  const Settings& settings = invocation.settings;
  if (invocation.command == Command::compare && count != 2) {
    fail("compare takes two models: tqlint compare FLOAT QUANTIZED --data PATH");
  }
  if (invocation.command == Command::check && count == 0) {
    fail("no model was given; see tqlint --help");
  }
  if (invocation.command == Command::check && count > 1 &&
      !(settings.output.empty() && settings.save_ranges.empty() && settings.save_samples.empty())) {
    fail("-o, --save-ranges and --save-samples take one model, but {} were given", count);
  }
}

}  // namespace

void parse_arguments(std::span<const std::string> arguments, Invocation& invocation) {
  set_format_first(arguments, invocation.settings);

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  app.add_flag_callback("-h,--help", [&] { invocation.command = Command::help; });
  app.add_flag_callback("--version", [&] { invocation.command = Command::version; });
  const auto take_operands = [&](const CLI::results_t& values) {
    invocation.operands = values;
    return true;
  };
  app.add_option("operands", take_operands)->expected(0, -1)->allow_extra_args();
  for (const Option& option : all_options()) {
    declare(app, option, invocation.settings);
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    fail("{}", error.what());
  }
  refuse_unknown_options(app.remaining());

  std::vector<std::string>& operands = invocation.operands;
  if (invocation.command == Command::check && !operands.empty() && operands.front() == "compare") {
    invocation.command = Command::compare;
    operands.erase(operands.begin());
  }
  check_operands(invocation);
}

}  // namespace tqlint
