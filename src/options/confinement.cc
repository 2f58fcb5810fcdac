#include "options/confinement.h"

#include <algorithm>
#include <deque>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"
#include "options/job_files.h"
#include "options/paths.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

/// Where a path leads, or nothing if its links go round. Unlike fs::weakly_canonical, this follows a link
/// whose target is missing, as a write does.
std::optional<fs::path> resolved(const fs::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  const fs::path absolute = fs::current_path(error) / path;
  std::deque<fs::path> parts(absolute.begin(), absolute.end());
  fs::path reached;
  for (int links = 0; !parts.empty();) {
    const fs::path part = parts.front();
    parts.pop_front();
    if (part == "..") {
      reached = reached.parent_path();
    } else if (part.empty() || part == ".") {
      continue;
    } else if (!fs::is_symlink(reached / part, error)) {
      // A path that cannot be looked at, such as one that has grown too long, may be a link all the same.
      if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
        return std::nullopt;
      }
      reached /= part;
    } else if (++links <= most_links) {
      const fs::path target = fs::read_symlink(reached / part, error);
      parts.insert(parts.begin(), target.begin(), target.end());
    } else {
      return std::nullopt;
    }
  }
  return reached;
}

}  // namespace

std::optional<fs::path> repository_of(fs::path folder) {
  // In a worktree or a submodule, .git is a file.
  while (!path_exists(folder / ".git")) {
    if (!folder.has_relative_path()) {
      return std::nullopt;
    }
    folder = folder.parent_path();
  }
  return folder;
}

Confinement::Confinement(std::string configuration) : configuration_(std::move(configuration)) {
  const fs::path folder = resolved(folder_of(configuration_)).value_or(fs::path());
  const std::optional<fs::path> repository = repository_of(folder);
  root_ = repository.value_or(folder);
  is_repository_ = repository.has_value();
  if (!holds(configuration_)) {
    refuse(configuration_ + ": it is a link that");
  }
}

bool Confinement::holds(const std::string& path) const {
  // The system would end the name there.
  if (path.find('\0') != std::string::npos) {
    return false;
  }
  const fs::path inner = resolved(path).value_or(fs::path()).lexically_relative(root_);
  const auto leaves = [](const fs::path& part) { return part == ".." || lowercase(part.string()) == ".git"; };
  return !inner.empty() && std::ranges::none_of(inner, leaves);
}

/// An entry at any depth that leads outside. No reader of a folder looks at what is hidden.
std::optional<std::string> Confinement::link_out_of(const std::string& folder) const {
  std::set<fs::path> seen;
  for (std::deque<fs::path> waiting{folder}; !waiting.empty(); waiting.pop_front()) {
    std::error_code error;
    if (!seen.insert(fs::canonical(waiting.front(), error)).second) {
      continue;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(waiting.front(), error)) {
      if (entry.path().filename().string().starts_with('.')) {
        continue;
      }
      if (entry.is_symlink(error) && !holds(entry.path())) {
        return entry.path();
      }
      if (entry.is_directory(error)) {
        waiting.push_back(entry.path());
      }
    }
  }
  return std::nullopt;
}

void Confinement::refuse(const std::string& what) const {
  fail(
      "{} leads {}, where a tqlint.toml that was only found may not read or write; if you trust the file, "
      "pass --config {}",
      what, is_repository_ ? "out of the repository or into .git" : "out of the file's folder",
      configuration_);
}

void Confinement::check_input(const std::string& path, const std::string& what) const {
  if (!holds(path)) {
    refuse(what);
  }
  // TensorFlow reads the variables beside a SavedModel's graph.
  const bool is_graph = fs::path(path).filename() == "saved_model.pb";
  if (const std::optional<std::string> link =
          link_out_of(is_graph ? path_from(folder_of(path), ".") : path)) {
    refuse(fmt::format("{} holds a link, {}, that", what, *link));
  }
  if (!std::ranges::all_of(weight_files_behind(path), [&](const std::string& file) { return holds(file); })) {
    refuse(what + " keeps its weights in a file that");
  }
}

bool Confinement::names_only_inside(const GivenOption& given) const {
  return std::ranges::all_of(paths_named_by(given), [&](const std::string& path) { return holds(path); });
}

void Confinement::check_options(GivenOptions options) const {
  if (is_given(options, "no-baseline")) {
    withdraw(options, "baseline");
  }
  for (const GivenOption& given : options) {
    const bool is_output_to_stdout = given.text == "-" && given.option->saves_to != nullptr;
    if (given.file.empty() || !given.text || is_output_to_stdout) {
      continue;
    }
    const std::string what =
        fmt::format("{}:{}: {} '{}'", given.file, given.line, given.option->name, printable(*given.text));
    if (!names_only_inside(given)) {
      refuse(what);
    }
    // The settings hold the very paths that the job opens, however the value was split into names and files.
    const Settings settings = settings_from({given});
    for (const std::string& input : files_read(settings)) {
      check_input(input, what);
    }
    for (const std::vector<std::string>& outputs : {files_written(settings), settings.reports}) {
      if (!std::ranges::all_of(outputs, [&](const std::string& output) { return holds(output); })) {
        refuse(what);
      }
    }
    for (const std::string& sample : earlier_samples(settings)) {
      if (!holds(sample)) {
        refuse(fmt::format("{} holds a link, {}, that", what, sample));
      }
    }
  }
}

void Confinement::check_models(const std::string& pattern, int line,
                               std::span<const std::string> models) const {
  const std::string what = fmt::format("{}:{}: path '{}'", configuration_, line, printable(pattern));
  if (!holds(path_from(folder_of(configuration_), pattern))) {
    refuse(what);
  }
  for (const std::string& model : models) {
    check_input(model, what);
  }
}

}  // namespace tqlint
