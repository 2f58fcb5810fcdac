#pragma once

#include <string>

#include "options/settings.h"
#include "quantize/tuning.h"
#include "report/report.h"

namespace tqlint {

struct Optimized {
  Tuning tuning;
  std::string shortfall;      ///< What the search has to say, should the budget be missed.
  std::string configuration;  ///< A tqlint.toml that widens the same layers with no search.
};

/// Tunes if --fix asks for that, and widens layers if a budget needs it and --allow permits it. The subject
/// gets the float model, ranges, recipe and layout that result, and samples to measure on that neither saw.
/// The report gets the fixes.
Optimized optimize(const Settings& settings, std::span<const Finding> findings, Subject& subject,
                   Report& report);

/// The part of tuning that changes the float model.
void optimize_float_model(Subject& subject, Report& report);

}  // namespace tqlint
