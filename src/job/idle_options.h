#pragma once

#include <string>
#include <vector>

#include "job/batch.h"

namespace tqlint {

/// A remark for each of the options that changes nothing in this job. They are not refused, so that one set
/// of flags can serve several commands.
std::vector<std::string> remarks_on_idle_options(const Job& job, const GivenOptions& given);

}  // namespace tqlint
