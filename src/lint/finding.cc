#include "lint/finding.h"

namespace tqlint {

std::string_view name_of(Severity severity) {
  if (severity == Severity::error) {
    return "error";
  }
  return severity == Severity::warning ? "warning" : "note";
}

}  // namespace tqlint
