#pragma once

#include <string>
#include <vector>

#include "report/report.h"

// The figures of outputs and of the target, as plain text for each format to escape in its own way.

namespace tqlint {

using Cells = std::vector<std::string>;

/// A heading, and a row for each of `measured_outputs`. No column is empty. Nothing if none was measured.
std::vector<Cells> output_cells(const Report& report);

/// The same for the classes that lose most.
std::vector<Cells> class_cells(const Report& report);

/// The same for their signal to noise by the step of a recording. Nothing unless the model keeps state.
std::vector<Cells> drift_cells(const Report& report);

/// A heading, and a row for each feature that the application must standardize.
std::vector<Cells> standardization_cells(const Standardization& constants);

/// An output in its own terms: "97.9% same answer", "mean error 0.12, worst 0.5". May be empty.
std::string score_text(const PortRow& output);

/// What there is to say of the target besides its resolver, a paragraph each.
std::vector<std::string> target_paragraphs(const TargetFigures& target);

}  // namespace tqlint
