#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lint/stages.h"
#include "quantize/observations.h"
#include "rules/data/encodings.h"

// What the model itself says about how an input is to be prepared, with no labels.
namespace tqlint {

/// A few ordinary samples of a float input that has a usual encoding.
struct TypicalSamples {
  const Samples& samples;
  size_t input = 0;
  std::vector<std::vector<Value>> inputs;  ///< For each sample, those of the whole entry.
  Range fed;
  DataEncoding stored;

  const Feed& feed() const { return samples.data->feeds()[input]; }
};

/// Nothing for other inputs. Outliers and samples that are not finite are left out.
std::optional<TypicalSamples> typical_samples_of(const Samples& samples, size_t input);

/// Another way to prepare the input.
struct Preparation {
  std::string name;
  Normalization normalization;  ///< In place of the feed's.
};

/// The usual encodings, but for the one that the model is getting.
std::vector<Preparation> alternatives_to(const TypicalSamples& typical);

struct Mismatch {
  std::string reason;             ///< Goes on from "but ".
  std::vector<Preparation> fits;  ///< The likeliest first.
  Place op;                       ///< That shows it, in the user's file.
  bool is_proven = false;         ///< By labels, or by the model's metadata.
  std::string detail;             ///< As a finding's.
};

/// From the metadata, a rescaling at the input, or the first layer. Throws OperatorError.
std::optional<Mismatch> mismatch_of(const Calibrated& stage, const EntryObservation& observed,
                                    const TypicalSamples& typical);

}  // namespace tqlint
