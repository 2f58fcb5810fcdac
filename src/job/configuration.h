#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/given_options.h"

namespace tqlint {

/// What a tqlint.toml says.
struct Configuration {
  struct Section {
    GivenOptions options;
    std::vector<Suppression> suppressions;
    std::vector<std::string> models;  ///< The files that its `path` names.
  };

  Section common;
  std::vector<Section> models;  ///< In the file's order.
};

/// The nearest tqlint.toml, from the working directory upward.
std::optional<std::string> find_configuration();

/// Throws an Error that names the line of any key or value that cannot be meant, in whatever section.
Configuration read_configuration(const std::string& path);

}  // namespace tqlint
