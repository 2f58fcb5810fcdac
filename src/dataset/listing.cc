#include "dataset/listing.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "dataset/ascii.h"

namespace tqlint {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_strays_named = 3;

/// Also what Python, macOS, Windows and Synology's servers leave behind in a folder.
bool is_hidden(const fs::path& path) {
  constexpr std::array litter{"__pycache__", "__MACOSX", "$RECYCLE.BIN", "@eaDir"};
  const std::string name = path.filename();
  return name.starts_with('.') || std::ranges::count(litter, name) > 0;
}

/// The name with each number padded to one width, so that keys sort as people count.
std::string natural_key(std::string_view name) {
  constexpr size_t width = 20;
  std::string key;
  for (size_t i = 0; i < name.size(); ++i) {
    if (is_digit(name[i]) && (i == 0 || !is_digit(name[i - 1]))) {
      const size_t digits = std::min(name.find_first_not_of("0123456789", i), name.size()) - i;
      key.append(width - std::min(width, digits), '0');
    }
    key += name[i];
  }
  return key;
}

std::vector<fs::directory_entry> sorted_entries(const fs::path& folder) {
  std::map<std::pair<std::string, std::string>, fs::directory_entry> by_key;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    by_key.emplace(std::pair(natural_key(name), name), entry);
  }
  std::vector<fs::directory_entry> entries;
  entries.reserve(by_key.size());
  for (auto& [key, entry] : by_key) {
    entries.push_back(std::move(entry));
  }
  return entries;
}

struct File {
  std::string path;
  std::string subfolder;  ///< The one at the top; empty if there is none.
};

struct Contents {
  std::map<SampleFormat, std::vector<File>> samples;
  std::vector<std::string> subfolders;
  std::vector<std::string> strays;
};

/// `ancestors` holds the folders being walked, which a link may lead back to.
void walk(const fs::path& folder, const std::string& subfolder, std::vector<fs::path> ancestors,
          Contents& contents) {
  ancestors.push_back(fs::canonical(folder));
  for (const fs::directory_entry& entry : sorted_entries(folder)) {
    const fs::path& path = entry.path();
    const std::optional<SampleFormat> format = format_named(path);
    std::error_code broken_link;  // reported if the file is read
    const bool is_folder = entry.is_directory(broken_link);
    if (is_folder && !is_hidden(path) && std::ranges::count(ancestors, fs::canonical(path)) == 0) {
      if (subfolder.empty()) {
        contents.subfolders.push_back(path.filename());
      }
      walk(path, subfolder.empty() ? path.filename().string() : subfolder, ancestors, contents);
    } else if (format && !is_folder && !is_hidden(path) && !entry.is_other(broken_link)) {
      contents.samples[*format].push_back({path, subfolder});
    } else {
      contents.strays.push_back(path);
    }
  }
}

/// Tables that lie beside other samples describe them, as a list of credits or of boxes does. Far more tables
/// than that are samples themselves, beside a plot or a saved mean.
void set_tables_aside(Contents& contents) {
  const auto tables = contents.samples.find(SampleFormat::table);
  if (tables == contents.samples.end() ||
      tables->second.size() > 2 * contents.samples.begin()->second.size() || contents.samples.size() == 1) {
    return;
  }
  for (const File& file : tables->second) {
    contents.strays.push_back(file.path);
  }
  contents.samples.erase(tables);
}

/// Classes are numbered as Keras and torchvision do: by plain sorted name, with empty folders counted.
Labels labels_of(const std::vector<File>& files, std::vector<std::string> subfolders) {
  std::ranges::sort(subfolders);
  Labels labels{
      .origin = "the subfolders", .class_count = subfolders.size(), .is_lone_folder = subfolders.size() == 1};
  for (const File& file : files) {
    labels.classes.push_back(
        static_cast<int>(std::ranges::lower_bound(subfolders, file.subfolder) - subfolders.begin()));
  }
  labels.names = std::move(subfolders);
  return labels;
}

bool names_a_split(const std::string& subfolder) {
  constexpr std::array names{"train", "training", "test", "testing", "val", "valid", "validation", "eval"};
  return std::ranges::count(names, lowercase(subfolder)) > 0;
}

/// A picture among pictures or a recording among recordings is a sample, whatever its format. Among other
/// samples it is one only if such files are the most.
void refuse_unread_samples(const Contents& contents) {
  std::vector<std::string> reasons;
  for (const std::string& path : contents.strays) {
    if (const std::optional<UnreadFormat> unread = unread_format_named(path); unread && !is_hidden(path)) {
      if (contents.samples.contains(unread->kind)) {
        fail("{}: {}", path, unread->remedy);
      }
      reasons.push_back(fmt::format("{}: {}", path, unread->remedy));
    }
  }
  if (reasons.size() > (contents.samples.empty() ? 0 : contents.samples.begin()->second.size())) {
    fail("{}", reasons.front());
  }
}

Contents contents_of(const std::string& path) {
  Contents contents;
  try {
    walk(path, "", {}, contents);
  } catch (const fs::filesystem_error& error) {
    fail("{}: {}", error.path1().empty() ? path : error.path1().string(), error.code().message());
  }
  set_tables_aside(contents);
  refuse_unread_samples(contents);
  if (contents.samples.size() > 1) {
    fail("{}: the folder holds samples of several kinds, such as {} and {}; keep one kind in it", path,
         contents.samples.begin()->second.front().path, contents.samples.rbegin()->second.front().path);
  }
  return contents;
}

}  // namespace

std::vector<std::string> sample_paths_in(const std::string& path) {
  Contents contents;
  try {
    walk(path, "", {}, contents);
  } catch (const fs::filesystem_error&) {  // NOLINT(bugprone-empty-catch): those found so far are the answer.
  }
  set_tables_aside(contents);
  std::vector<std::string> paths;
  for (const auto& [format, files] : contents.samples) {
    std::ranges::transform(files, std::back_inserter(paths), &File::path);
  }
  return paths;
}

Listing list_folder(const std::string& path) {
  Contents contents = contents_of(path);
  Listing listing;
  if (!contents.strays.empty()) {
    for (std::string& stray : contents.strays) {
      stray = fs::path(stray).filename();
    }
    listing.remarks.push_back(fmt::format(
        "{}: skipped {}: {}", path,
        counted(contents.strays.size(), "file that is not a sample", "files that are not samples"),
        listed_briefly(contents.strays, most_strays_named)));
  }
  if (contents.samples.empty()) {
    return listing;
  }
  const auto& [format, files] = *contents.samples.begin();
  listing.format = format;
  std::ranges::transform(files, std::back_inserter(listing.paths), &File::path);
  const auto is_elsewhere = [first = fs::path(files.front().path).parent_path()](const File& file) {
    return fs::path(file.path).parent_path() != first;
  };
  const auto loose = std::ranges::find(files, "", &File::subfolder);
  if (contents.subfolders.size() > 1 && std::ranges::all_of(contents.subfolders, names_a_split)) {
    listing.remarks.push_back(
        fmt::format("{}: its subfolders are splits and not classes; for labels, name one, such as {}", path,
                    (fs::path(path) / contents.subfolders.front()).string()));
  } else if (loose == files.end()) {
    if (contents.subfolders.size() == 1 && std::ranges::any_of(files, is_elsewhere)) {
      listing.remarks.push_back(fmt::format("{}: it has one subfolder; if the classes lie in that, name {}",
                                            path, (fs::path(path) / contents.subfolders.front()).string()));
    }
    listing.labels = labels_of(files, std::move(contents.subfolders));
  } else if (contents.subfolders.size() > 1) {
    listing.remarks.push_back(
        fmt::format("{}: no labels are taken from the subfolders, since {} lies in none", path, loose->path));
  }
  return listing;
}

}  // namespace tqlint
