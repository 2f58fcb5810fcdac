#pragma once

#include <optional>
#include <set>

#include "extract/extract.h"
#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// Where the arithmetic that brings features to like sizes is to run.
struct Scalings {
  std::set<Place> in_float;  ///< At float ports: the tensors of the prepared model that it writes.
  std::optional<Cut>
      moved;  ///< At integer ones, if the user asked: the cut that leaves it to the application.
};

/// Standardizes features of unlike size or offset at the model's ends. Throws OperatorError.
Scalings standardize_ends(const Settings& settings, Subject& subject, Report& report);

}  // namespace tqlint
