#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// The patterns of --keep-float and --keep-int16: an operator type, or a glob for a layer's or tensor's name.
class LayerPatterns {
 public:
  /// The model must outlive this.
  explicit LayerPatterns(const Model& model);

  std::set<Place> operators_named(const std::string& pattern) const;

  /// All that a pattern may call any operator.
  std::vector<std::string> all_names() const;

  /// Few patterns that name these operators. They name others too only where those are few and have no
  /// weights, or where the names leave no choice.
  std::vector<std::string> patterns_for(const std::set<Place>& operators) const;

 private:
  std::vector<std::string> candidates_for(Place op) const;
  bool is_close_fit(const std::set<Place>& named, const std::set<Place>& wanted) const;

  const Model& model_;
  std::map<Place, std::vector<std::string>> names_;
};

}  // namespace tqlint
