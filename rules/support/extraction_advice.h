#pragma once

#include <span>
#include <string>

#include "lint/finding.h"
#include "lint/stages.h"

namespace tqlint {

/// Help that gives the exact `--inputs` or `--outputs` flags which leave these operators of the user's file
/// out of `prepared`, with all that lies before or after them. It starts on a new line and ends in a line of
/// code. Empty if they lie too far from either end, so that much of the network would go with them.
std::string extraction_advice(const Model& users, const Model& prepared, std::span<const Place> operators);

/// Adds that to the help of the first findings, for the operators that each covers. The others get none,
/// since each takes a walk over the graph.
void advise_extraction_of_each(const Model& users, const Model& prepared, std::span<Finding> findings);

/// The advice for the start alone, however many weights go with it.
std::string head_extraction_advice(const Prepared& stage, std::span<const Place> operators);

}  // namespace tqlint
