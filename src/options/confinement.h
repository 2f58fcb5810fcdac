#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "options/given_options.h"

namespace tqlint {

/// The nearest folder, from this one upward, that holds a `.git`. The path must be absolute.
std::optional<std::filesystem::path> repository_of(std::filesystem::path folder);

/// Keeps a tqlint.toml that was only found, and may have come with a stranger's pull request, to its own
/// repository or, outside one, its own folder. Links are resolved, and `.git` counts as outside. Each check
/// throws an Error that quotes only what the file or the repository holds.
class Confinement {
 public:
  /// Checks the file itself, which may be a link.
  explicit Confinement(std::string configuration);

  /// Whether a value names only paths inside. If not, even reading it may tell what exists outside.
  bool names_only_inside(const GivenOption& given) const;

  /// Checks all that the file's values among these make a job read or write.
  void check_options(GivenOptions options) const;

  /// The same for the `path` of a [[model]], and the files that it matched.
  void check_models(const std::string& pattern, int line, std::span<const std::string> models) const;

 private:
  bool holds(const std::string& path) const;
  std::optional<std::string> link_out_of(const std::string& folder) const;
  void check_input(const std::string& path, const std::string& what) const;
  [[noreturn]] void refuse(const std::string& what) const;

  std::string configuration_;
  std::filesystem::path root_;
  bool is_repository_ = false;
};

}  // namespace tqlint
