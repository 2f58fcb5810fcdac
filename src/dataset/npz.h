#pragma once

#include <string>
#include <vector>

#include "dataset/source.h"
#include "dataset/zip.h"

namespace tqlint {

/// A NumPy .npz file: named arrays, of which `y` may hold labels. Every failure is an Error that names it.
class Npz {
 public:
  Npz(const Storage& file, std::string path, const Model& model);

  /// The array that is named for this input, or null.
  SharedSource named_for(const Entry& entry, const Port& port);

  /// `x`, or the only array; null if there is neither. With `unclaimed`, an array that bears the name of
  /// an input does not count.
  SharedSource main_array(bool unclaimed);

  /// Whether any array bears the name of an input.
  bool names_inputs() const;

  /// "a, b and c".
  std::string listed_names() const;

  /// Names the arrays that nothing has asked for, if there are any.
  std::optional<std::string> remark_on_unused() const;

 private:
  struct Member {
    ZipMember stored;
    std::string name;
    bool names_input = false;
    bool used = false;

    bool holds_labels() const { return name == "y" && !names_input; }
  };

  Array read(Member& member);
  SharedSource source_of(Member& member);

  const Model* model_;
  std::string path_;
  std::vector<Member> members_;
};

}  // namespace tqlint
