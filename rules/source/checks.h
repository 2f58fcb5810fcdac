#pragma once

#include <span>
#include <vector>

#include "lint/rule.h"

namespace tqlint {

/// What runs on a frozen graph or a SavedModel. Each has the id of a rule in the catalogue, which has its
/// page.
std::span<const Rule> source_rules();

std::vector<Finding> check_source_loops(const SourceGraph& graph);
std::vector<Finding> check_source_dilation(const SourceGraph& graph);
std::vector<Finding> check_source_gathers(const SourceGraph& graph);
std::vector<Finding> check_source_training(const SourceGraph& graph);
std::vector<Finding> check_source_operators(const SourceGraph& graph);

}  // namespace tqlint
