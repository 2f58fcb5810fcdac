#pragma once

#include <string_view>

#include "lint/subject.h"
#include "target/device_types.h"

namespace tqlint {

// For `Rule::lacks`, where a rule is about one kind of target.

inline std::string_view lacks_micro(const Subject& subject) {
  return runs_under_micro(subject.recipe.device.target) ? "" : "the target is neither micro nor an Ethos-U";
}

inline std::string_view lacks_ethos_u(const Subject& subject) {
  return subject.recipe.device.target == Target::ethos_u ? "" : "the target is no Ethos-U";
}

inline std::string_view lacks_edgetpu(const Subject& subject) {
  return subject.recipe.device.target == Target::edgetpu ? "" : "the target is not edgetpu";
}

}  // namespace tqlint
