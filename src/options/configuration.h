#pragma once

#include <optional>
#include <string>
#include <vector>

#include "options/confinement.h"
#include "options/given_options.h"

namespace tqlint {

/// What a tqlint.toml says.
struct Configuration {
  struct Section {
    GivenOptions options;
    std::vector<Suppression> suppressions;
    std::string pattern;              ///< Its `path`, as written.
    int line = 0;                     ///< Of that.
    std::vector<std::string> models;  ///< The files that it names.
  };

  Section common;
  std::vector<Section> models;             ///< In the file's order.
  std::optional<Confinement> confinement;  ///< If the file was only found.
};

/// Whether the user named the file, and so vouches for it.
enum class ConfigurationSource { named, found };

/// The nearest tqlint.toml, from the working directory up to the root of its repository.
std::optional<std::string> find_configuration();

/// Throws an Error that names the line of any key or value that cannot be meant, in whatever section.
Configuration read_configuration(const std::string& path,
                                 ConfigurationSource source = ConfigurationSource::named);

/// Throws an Error for TOML that the parser would not survive.
void refuse_deep_keys(std::string_view text, const std::string& path);

}  // namespace tqlint
