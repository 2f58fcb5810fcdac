#pragma once

#include <set>
#include <string>
#include <string_view>

#include "diagram/annotations.h"

namespace tqlint::diagram {

/// The focus that folds nothing.
inline constexpr std::string_view focus_on_all = "all";

/// The operators that get a node of their own.
struct Selection {
  std::set<Place> shown;
  std::set<Place> focused;  ///< Those that the user asked for.
};

/// With no focus: all of a small model, and of a large one what has a finding, stays in float or loses most.
/// Throws Error for a focus that matches nothing.
Selection select_operators(const AnnotatedModel& annotated, const std::string& focus);

}  // namespace tqlint::diagram
