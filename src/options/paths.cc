#include "options/paths.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <glob.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

bool leads_upward(const fs::path& path) {
  return std::ranges::count(path, fs::path("..")) > 0;
}

fs::path relative_to_here(const fs::path& path) {
  std::error_code error;
  const fs::path here = fs::current_path(error);
  if (error) {
    return path;
  }
  // A shell's $PWD may reach the working directory through a link.
  fs::path resolved =
      (fs::weakly_canonical(path.parent_path(), error) / path.filename()).lexically_relative(here);
  const fs::path plain = path.lexically_relative(here);
  if (!error && !resolved.empty() &&
      (leads_upward(path) || (leads_upward(plain) && !leads_upward(resolved)))) {
    return resolved;
  }
  return plain.empty() ? path : plain;
}

std::string without_wildcards(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

void add_matches(const std::string& pattern, std::vector<std::string>& paths) {
  glob_t found{};
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    paths.insert(paths.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
}

/// One part at a time, since each "*/.." or link to a parent multiplies the folders to look into.
std::vector<std::string> matches_of(const std::string& folder, const std::string& pattern) {
  constexpr size_t most_paths = 100'000;
  size_t passed = 0;
  std::vector<std::string> paths{folder};
  for (const fs::path& part : fs::path(pattern)) {
    for (const std::string& parent : std::exchange(paths, {})) {
      // glob lets a plain name pass for a folder, though a slash follows it.
      if (std::error_code error; !parent.empty() && !fs::is_directory(parent, error)) {
        continue;
      }
      add_matches(path_from(without_wildcards(parent), part), paths);
      if (passed + paths.size() > most_paths) {
        fail("'{}' leads through more than the limit of {}", pattern, counted(most_paths, "path"));
      }
    }
    passed += paths.size();
  }
  return paths;
}

}  // namespace

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

std::string folder_of(const std::string& path) {
  return fs::path(path).parent_path();
}

std::string path_from(const std::string& folder, const std::string& path) {
  return fs::path(folder) / path;
}

std::string portable_path(const std::string& path) {
  const fs::path given(path);
  if (path.starts_with("/dev/") || path.starts_with("/proc/")) {
    return path;
  }
  if (given.is_absolute()) {
    return relative_to_here(given);
  }
  // Dropping "link/.." would name another file, so such a path is resolved rather than tidied.
  std::error_code error;
  return leads_upward(given) ? relative_to_here(fs::absolute(given, error)) : given.lexically_normal();
}

std::vector<std::string> expand_pattern(const std::string& folder, const std::string& pattern) {
  const std::string literal = path_from(folder, pattern);
  std::vector<std::string> paths =
      path_exists(literal) ? std::vector<std::string>() : matches_of(folder, pattern);
  if (paths.empty()) {
    paths.push_back(literal);
  }
  std::ranges::transform(paths, paths.begin(), portable_path);
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace tqlint
