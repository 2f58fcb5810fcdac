#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lint/figures.h"
#include "lint/finding.h"
#include "lint/rule.h"

namespace tqlint {

/// What an earlier report said about one model.
struct Baseline {
  struct Entry {
    Finding finding;
    Stage stage = Stage::graph;  ///< Of its rule: a run that stops short of it cannot say that it is gone.
  };

  std::string file;
  std::string model;  ///< Empty if the report does not hold the model, and then so is all the rest.
  std::vector<Entry> entries;
  Figures figures;
  std::optional<size_t> evaluation_samples;
};

/// For each finding, the entry of the baseline that it repeats, or null. No entry serves twice.
std::vector<const Baseline::Entry*> match_findings(std::span<const Finding> findings,
                                                   const Baseline& baseline);

/// The findings of the subject's baseline that this run looked for and did not find.
std::vector<Finding> resolved_findings(const Subject& subject);

}  // namespace tqlint
