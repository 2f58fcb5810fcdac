#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dataset/array.h"

namespace tqlint {

struct Labels {
  std::string origin;                 ///< "the array y", "the subfolders".
  std::vector<int> classes;           ///< One for each row. Empty if the values are not classes at all.
  std::optional<size_t> class_count;  ///< Known for one-hot rows and for named classes.
  std::vector<std::string> names;     ///< By class, where classes have names.
  bool is_lone_folder = false;        ///< The only subfolder is a class just if that class is known by name.
};

/// Reads class numbers, of shape [N] or [N,1], or one-hot rows.
Labels labels_in(const Array& array, std::string origin);

/// Makes labels from text: class numbers if all of it is numbers, else classes in the sorted order of names.
class LabelCollector {
 public:
  void add(std::string_view text);
  void add(const Labels& labels);
  Labels labels(std::string origin) const;

 private:
  std::map<std::string, int, std::less<>> ids_;  ///< In the order first seen.
  std::vector<int> rows_;                        ///< Ids.
};

}  // namespace tqlint
