#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace tqlint {

/// Of schema/report.schema.json. New keys do not raise it.
inline constexpr int report_schema_version = 1;

/// One document: a single report as it is, or several under `models` with the worst status.
std::string to_json(std::span<const Report> reports);

}  // namespace tqlint
