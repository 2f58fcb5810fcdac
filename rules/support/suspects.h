#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "lint/rule.h"
#include "measure/profile.h"
#include "optimize/blame/simulation.h"
#include "rules/support/evidence.h"

namespace tqlint {

// What the rules that predict damage share. Places are in the prepared model.

/// For `Check::lacks`.
inline std::string_view lacks_float_model(const Prepared& stage) {
  return stage.deployed->kind == DeployedModel::Kind::linted ? "the model is already quantized" : "";
}

/// The tensors that become integers: by the layout, or in a compared file.
std::set<Place> rounded_tensors(const Prepared& stage);

/// The steps of a damaged model, beside the values that they have to hold. The stage must have a profile.
class Steps {
 public:
  explicit Steps(const Measured& stage);

  /// 0 for a tensor that stays in float.
  float step(Place tensor) const;
  const TensorProfile& values(Place tensor) const { return profile_.tensors[tensor]; }

  /// Whether a tensor is rounded, and was reached by a sample.
  bool can_be_blamed(Place tensor) const;

  /// The part of a range that the tensor's integers reach.
  Range unclipped(Place tensor, Range range) const;

  /// How many of the tensor's steps a range spans.
  double levels(Place tensor, Range range) const;

 private:
  const Profile& profile_;
  Roundings roundings_;
};

/// The check of a rule that looks for a cause only in a model that is damaged or stops.
Check<Measured> damage_check(std::vector<Finding> (*find)(const Measured& stage, const Steps& steps));

/// A warning at an operator, for measurement to confirm.
Finding suspect(const Prepared& stage, Place op, Suspects suspects);

/// For `Rule::advise_fix`, where --fix shrinks a constant by the data.
void advise_shrinking(const Stages& stages, Finding& finding);

/// The operator that writes a tensor or, for an input or a constant, the first that reads it.
Place operator_at(const Model& model, Place tensor);

/// "less than one level", "12 levels".
std::string levels_text(double levels);

}  // namespace tqlint
