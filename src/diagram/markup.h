#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace tqlint::diagram {

/// Any bytes as text for XML or HTML, between tags or in a quoted attribute. Controls and invalid bytes are
/// spelled out.
std::string markup_text(std::string_view text);

/// The same for one of Graphviz's HTML-like labels, where a backslash would start an escape.
std::string label_text(std::string_view text);

/// Printable lines of at most `width` characters, broken at spaces where there are any. Past `most` lines the
/// text ends in "...".
std::vector<std::string> wrapped(std::string_view text, size_t width, size_t most);

/// "38.2 dB", or "exact".
std::string decibels(double figure);

std::string file_name(const std::string& path);

/// "1 error and 2 notes in 40 operators", or why tqlint could not do its job.
std::string verdict_text(const Report& report);

}  // namespace tqlint::diagram
