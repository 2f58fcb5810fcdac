#pragma once

#include <string>
#include <vector>

#include "options/option_table.h"

namespace tqlint {

using Text = const std::string&;

// The option table's parts, a file for each heading of the help.
std::vector<Option> data_options();
std::vector<Option> preprocessing_options();
std::vector<Option> quantizing_options();
std::vector<Option> application_options();
std::vector<Option> target_options();
std::vector<Option> board_options();
std::vector<Option> fixing_options();
std::vector<Option> gate_options();
std::vector<Option> report_options();
std::vector<Option> general_options();

}  // namespace tqlint
