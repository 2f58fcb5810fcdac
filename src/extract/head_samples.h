#pragma once

#include <span>
#include <string>

#include "dataset/samples.h"
#include "extract/extract.h"

namespace tqlint {

/// Whether some of these sources are for an input that the extraction made, and not for the whole model's.
bool feeds_the_body(const Extraction& extraction, std::span<const Named<std::string>> sources);

/// The whole model's samples as the body gets them, with the head run on demand. Throws Error.
Samples samples_of_body(const Extraction& extraction, const Samples& whole);

}  // namespace tqlint
