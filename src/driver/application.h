#pragma once

#include <memory>

#include "extract/extract.h"
#include "measure/usage.h"
#include "options/settings.h"

namespace tqlint {

/// A model that was cut, for one of its sets of samples.
struct CutContext {
  const Model& whole;
  const Pieces& pieces;
  std::optional<size_t> labelled_output;  ///< Of the whole.
  bool runs_tail = false;
};

/// How the application uses an entry of the float model, as far as the settings and the graph tell. `cut` is
/// null unless that entry was cut. Throws Error for a kind that does not fit its output.
std::shared_ptr<const Usage> usage_of(const Settings& settings, const Model& model, const Samples& samples,
                                      const CutContext* cut);

/// Throws Error unless each name of `--output-kind` is an output of the model or of its tail.
void check_kind_names(const Settings& settings, const Model& model, const Pieces* pieces);

/// Throws Error if `--max-drop` is given and no output has a score that could drop.
void check_scored(const Budget& budget, std::span<const Samples> samples);

}  // namespace tqlint
