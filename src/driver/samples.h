#pragma once

#include <optional>
#include <span>
#include <vector>

#include "driver/job.h"
#include "lint/stages.h"

namespace tqlint {

struct SampleSet {
  std::vector<Samples> entries;
  std::optional<size_t> labelled_output;  ///< Of the whole model, where the samples go through its head.
};

/// The user's data for a float model, with zeros for any state.
struct OpenedData {
  SampleSet calibration;
  SampleSet evaluation;
  std::vector<Fix> fixes;
  std::optional<ThreadLimit> thread_limit;
};

/// `extraction` is null unless the model is a subgraph. Data that does not fit is opened too, for the rules
/// to explain. Throws Error.
OpenedData open_data(const Model& model, const Extraction* extraction, const Job& job, int threads);

/// The data of the whole model, for `body`, which is that of the extraction.
OpenedData through_head(OpenedData data, const Extraction& extraction, const Model& body,
                        const Config& config);

/// Feeds any state back, and says how the application uses the outputs.
Sampled bind_samples(const Prepared& prepared, const OpenedData& data, const Settings& settings);

/// The error, with the place of its sample in the user's data.
RunFailure failure_of(const OperatorError& error, std::span<const Samples> samples);

}  // namespace tqlint
