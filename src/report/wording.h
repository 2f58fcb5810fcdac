#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/report.h"

namespace tqlint {

// What the formats for people have in common. All of it is plain text that holds the user's bytes as they
// are, for each format to escape in its own way.

/// The findings that are not in the baseline, errors first.
std::vector<const Finding*> new_findings(const Report& report);

/// The same with those of one cause together: like findings that share their advice, and the loss of accuracy
/// that they were shown to cause.
std::vector<std::vector<const Finding*>> grouped_by_cause(const Report& report);

/// What a later finding of such a group advises, and the group's first does not.
std::string help_beyond(const Finding& first, const Finding& later);

/// The model that the verdict is on.
const std::string& judged_model(const Report& report);

/// "1 error and 2 notes in 14 operators (3 in the baseline, 1 suppressed)".
std::string tally_text(const Report& report);

/// The file that a finding is about: the model, or one of data or configuration.
const std::string& file_of(const Report& report, const Finding& finding);

/// "12", or "1:12" in any subgraph but the first.
std::string operator_number(Place op);

/// Where in that file: "subgraph 1, operator 12, sample 3". May be empty.
std::string position_text(const Finding& finding);

/// A finding's message, place, the errors that it explains and its help, a line or more each.
std::string full_text(const Finding& finding);

std::vector<std::string_view> lines_of(std::string_view text);

/// "31.2", "exact" or "-".
std::string decibel_text(std::optional<double> figure);

/// "87.9%", or nothing.
std::string percent_text(std::optional<double> share);

/// "94.3 kB in float, 28.1 kB quantized (30%).", or nothing.
std::string size_text(const Report& report);

/// "100 samples of x.npy for 'x'", and how they were prepared.
std::string source_text(const DataRow& data);

/// How the samples were divided between tuning and measuring.
std::string held_out_text(const Report& report);

/// Indices of the layers, the one with the largest error of its own first.
std::vector<size_t> worst_first(const std::vector<LayerRow>& layers);

/// A change as cells: the kind of part, its name, what changed, before and after.
std::vector<std::string> change_cells(const Change& change);

/// The changes with those of layers last, and of these the one that lost the most first.
std::vector<const Change*> main_changes(const std::vector<Change>& changes);

}  // namespace tqlint
