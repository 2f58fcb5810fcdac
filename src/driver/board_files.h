#pragma once

#include <string>

#include "board/c_array.h"
#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// The normalizations that were moved out of the model, for its C array.
std::vector<FeatureScaling> feature_scalings(const Subject& subject);

/// Writes a model's file as it is, or as a C array if the name asks for one.
void write_model_file(const std::string& path, const EmbeddedModel& model);

/// Writes the file of `--save-self-test`, if there is to be one, and says so.
void save_self_test(const Settings& settings, const Subject& subject, Report& report);

/// Reads the files of `--captured-input` and `--captured-output` into the subject, and says how they were
/// read. The data must be usable.
void read_captures(const Settings& settings, Subject& subject, Report& report);

}  // namespace tqlint
