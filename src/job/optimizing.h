#pragma once

#include <string>

#include "job/settings.h"
#include "report/report.h"
#include "tune/tuning.h"

namespace tqlint {

struct Optimized {
  Tuning tuning;
  std::string shortfall;      ///< If the budget is out of reach, how near it can be come.
  std::string configuration;  ///< A tqlint.toml that widens the same layers with no search.
};

/// Tunes if --fix asks for that, and widens layers if a budget needs it and --allow permits it. The subject
/// gets the float model, ranges, recipe and layout that result, and the report gets the fixes.
Optimized optimize(const Settings& settings, Subject& subject, Report& report);

/// The part of tuning that changes the float model.
void optimize_float_model(Subject& subject, Report& report);

}  // namespace tqlint
