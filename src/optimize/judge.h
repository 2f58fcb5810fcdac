#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "measure/budget.h"
#include "measure/measurements.h"
#include "quantize/config.h"
#include "quantize/tuning.h"

namespace tqlint {

/// A float model with all that decides how it is quantized.
struct Candidate {
  Model model;
  Ranges ranges;
  Config config;
  Tuning tuning;
};

/// How a candidate's outputs fare. The default is that of one which does not run.
struct Score {
  double worst_db = -exact_db;  ///< The figure that the budget limits, of the worst output.
  double excess =
      std::numeric_limits<double>::infinity();  ///< The noise, in units of what the budget allows.
  bool passes = false;
  bool has_room = false;  ///< It would pass with two standard errors more noise, as other samples may have.
};

/// A figure in dB. The default is that of a candidate which does not run.
struct Estimate {
  double db = -exact_db;
  std::vector<double> jackknife;  ///< With each fold of the samples left out in turn.
  double values = 1;              ///< How many independent errors it rests on, at most.
};

/// Quantizes candidates and runs them in integers, on samples that they were not fitted to.
class Judge {
 public:
  /// Uses at most `most_samples` of each entry's, spread over the data, and fewer on a large model.
  Judge(const Model& model, std::span<const Samples> samples, size_t most_samples, Budget budget,
        Workers workers);

  Score score(const Candidate& candidate) const;

  /// The mean over the outputs and, for a classifier, its logits: a figure that chance moves little.
  Estimate steady_db(Candidate candidate) const;

  std::span<const Samples> samples() const { return samples_; }

 private:
  /// Nothing if an operator stops the run.
  std::optional<std::vector<OutputMeasurement>> run(const Model& model, const Quantized& quantized,
                                                    const Device& device) const;

  std::vector<Samples> samples_;
  Budget budget_;
  Workers workers_;
};

}  // namespace tqlint
