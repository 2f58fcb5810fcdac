#pragma once

#include <map>
#include <string>

#include "quantize/layout.h"
#include "quantize/ranges.h"

namespace tqlint {

/// A model's ranges as a JSON document, in the format that docs/files.md describes. `needs_measuring`
/// says that they are not known to give a sound model with this layout and no tuning.
std::string ranges_to_json(const Model& model, const Ranges& ranges, bool needs_measuring,
                           const Layout& layout);

/// What a file of ranges says about itself.
struct SavedRanges {
  std::string path;
  bool names_its_weights = false;
  bool needs_measuring = false;
  std::map<Place, Scheme> measured_as;  ///< By tensor.

  /// Whether a model with this layout needs no measuring, since it is nowhere coarser than a sound one.
  bool vouches_for(const Model& model, const Layout& layout) const;
};

/// Widens `ranges` to include those saved at `path`. Throws Error if that is no such file, or was saved for
/// another model or other weights.
SavedRanges merge_saved_ranges(const std::string& path, const Model& model, Ranges& ranges);

}  // namespace tqlint
