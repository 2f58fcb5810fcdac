#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "dataset/dataset.h"

namespace tqlint {

/// How many samples `sample_files` shows.
inline constexpr size_t saved_sample_count = 16;

struct SampleFile {
  std::string name;  ///< Safe as the name of a file, whatever the model calls its inputs.
  Bytes contents;
};

/// The first samples of a usable dataset as the model gets them: NAME.npy for each input and, for one that
/// is fed images, NAME-0.png and so on, with the normalization undone. `prefix` starts each name.
std::vector<SampleFile> sample_files(const Dataset& dataset, const std::string& prefix = {});

}  // namespace tqlint
