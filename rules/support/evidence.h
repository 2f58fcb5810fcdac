#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lint/rule.h"
#include "quantize/observations.h"

// What the rules that read a calibration run share.
namespace tqlint {

/// With fewer samples, that they are few is the cause of whatever is wrong with the ranges.
inline constexpr size_t fewest_to_judge = 10;

/// One entry's calibration data, and what its run showed.
struct CalibratedEntry {
  const Samples& samples;
  const EntryObservation& observed;
};

/// Empty if the ranges do not come from data.
std::vector<CalibratedEntry> calibrated_entries(const Calibrated& stage);

/// The check of a rule that has at most one thing to say about each of those.
Check<Calibrated> entry_check(std::optional<Finding> (*find)(const Calibrated& stage,
                                                             const CalibratedEntry& entry));

/// One of an entry's inputs or outputs, as a tensor of the prepared model.
Place prepared_input(const Prepared& stage, const Samples& samples, size_t input);
Place prepared_output(const Prepared& stage, const Samples& samples, size_t output);

/// The activations of the prepared model whose range sets a scale, in the order that they are computed.
/// Of those that share a scale, the widest stands for all.
std::vector<Place> scale_setting_tensors(const Calibrated& stage);

/// Where a tensor of the prepared model, and the operator that writes it, are in the user's file.
Location location_of(const Prepared& stage, Place tensor);

/// "input 'image'" or "the output of 'model/conv2d'", for a tensor of the prepared model.
std::string tensor_text(const Prepared& stage, Place tensor);

/// The operator that computes an output, seen through reshapes. It does not exist if there is none.
Place last_operator(const Model& model, Place output);

/// "-1..0.992".
std::string range_text(Range range);

/// "87%".
std::string share_text(double share);

/// The labelled output's observation, if there is one and it chooses a class.
const OutputObservation* labelled_predictions(const Dataset& data, const EntryObservation& observed);

}  // namespace tqlint
