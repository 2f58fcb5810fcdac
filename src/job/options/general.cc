#include "base/error.h"
#include "job/option_values.h"
#include "job/options/groups.h"

namespace tqlint {
namespace {

constexpr size_t most_threads = 1024;

}  // namespace

std::vector<Option> general_options() {
  return {
      {.name = "threads",
       .value = "N",
       .group = "General",
       .help = "No result depends on it (default: the cores available)",
       .set = [](Settings& s, Text text) { s.threads = static_cast<int>(parse_count(text, most_threads)); }},
  };
}

}  // namespace tqlint
