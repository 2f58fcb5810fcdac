#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver/batch.h"

namespace tqlint {

/// Options by keyword, each with its text: empty for a switch, and none to take back a configured value.
using Keywords = std::vector<std::pair<std::string, std::optional<std::string>>>;

/// The option that a keyword names. Throws an Error, with a suggestion, if there is none.
const Option& option_for(const std::string& keyword);

GivenOptions given_options(const Keywords& keywords);

/// The values given for one option.
std::vector<std::string> texts_of(const GivenOptions& given, std::string_view name);

/// Copies the model's file into the job, since a report may outlive the file. Throws Error.
void load_model(Job& job);

/// Makes the job one that only reports the findings which say why there is no model.
void lack_model(Job& job);

/// Goes on with the graph alone, since a finding says that the calibration data is of no use.
void withhold_data(Job& job);

/// Writes the report files of a batch with one job. Throws Error if that fails, or the job did.
void finish_call(const Batch& batch, const Report& report);

}  // namespace tqlint
