#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "report/report.h"

namespace tqlint {

inline std::string_view name_of(Status status) {
  if (status == Status::passed) {
    return "passed";
  }
  return status == Status::failed ? "failed" : "error";
}

inline Status worst_status(std::span<const Report> reports) {
  Status worst = Status::passed;
  for (const Report& report : reports) {
    worst = std::max(worst, report.status);
  }
  return worst;
}

}  // namespace tqlint
