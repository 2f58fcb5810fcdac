#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tqlint {

/// The same for names that differ only in letter case, spaces, underscores, punctuation at the end or how
/// Unicode composes a letter.
std::string folded_name(const std::string& name);

/// Looks up the names of columns or classes as people mean them.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names);

  /// The positions of the names that are spelled just so or, if there are none, that fold alike.
  std::vector<size_t> find(const std::string& name) const;

 private:
  std::map<std::string, std::vector<size_t>> exact_;
  std::map<std::string, std::vector<size_t>> folded_;
};

}  // namespace tqlint
