#include "quantize/groups.h"

#include <algorithm>

namespace tqlint {

TensorType group_type(TensorType type) {
  return type == TensorType::UINT8 ? TensorType::INT8 : type;
}

int ScaleGroups::add(ScaleGroup group) {
  const int number = static_cast<int>(groups_.size());
  groups_.push_back(std::move(group));
  parents_.push_back(number);
  return number;
}

int ScaleGroups::root(int group) const {
  while (parents_[group] != group) {
    group = parents_[group];
  }
  return group;
}

bool ScaleGroups::agree(int first, int second) const {
  const ScaleGroup& a = (*this)[first];
  const ScaleGroup& b = (*this)[second];
  const bool both_fixed = a.constraint == ScaleGroup::Constraint::fixed && b.constraint == a.constraint;
  return root(first) == root(second) || (both_fixed && a.fixed == b.fixed);
}

int ScaleGroups::merge(int first, int second) {
  // The older group is the root, which keeps the paths to it short.
  const int kept = std::min(root(first), root(second));
  const int joined = std::max(root(first), root(second));
  if (groups_[joined].constraint > groups_[kept].constraint) {
    groups_[kept] = groups_[joined];
  }
  parents_[joined] = kept;
  return kept;
}

}  // namespace tqlint
