#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "measure/layer_meter.h"
#include "measure/regression_estimator.h"
#include "quantize/apply.h"
#include "quantize/observations.h"

namespace tqlint {

/// Tells when each figure of one entry's layers has been measured on enough samples to lie within
/// `layer_tolerance_db` of that on all. It is asked between rounds of samples, whose sizes follow from the
/// figures alone, so the number of threads changes nothing.
class EarlyStopping {
 public:
  /// `calibrated` is what calibration saw of these very samples. Without it, or where a layer could be missed
  /// or there is little to gain, there is one round of all the samples in their own order. The `layers` get
  /// their estimates as they stop.
  EarlyStopping(const Quantized& quantized, int subgraph, std::span<LayerMeasurement> layers, size_t samples,
                const Observations* calibrated);

  /// Any number of the first turns are spread over the data.
  size_t sample_at(size_t turn) const { return turn * stride_ % samples_; }
  size_t round_end() const { return round_end_; }

  /// By tensor of the quantized model.
  const PerTensor<WantedErrors>& wanted() const { return wanted_; }

  /// How many of the quantized model's first operators need the float model beside them. The tensors that
  /// calibration kept serve the others.
  size_t operators_with_float() const { return operators_with_float_; }

  void add(const PerTensor<TensorErrors>& sample);

  /// To be called once each sample of a round has been added.
  void end_round();

 private:
  struct OpenLayer {
    LayerMeasurement* measurement;
    RegressionEstimator accumulated;
    RegressionEstimator local;
    size_t operators_for_output;  ///< Those that need the float model for its sake.
    size_t operators_for_inputs;

    Place tensor() const { return {measurement->op.subgraph, measurement->tensor}; }
  };

  void try_to_stop(const OpenLayer& layer);

  size_t samples_;
  size_t stride_ = 1;
  size_t round_end_;
  size_t operators_with_float_;
  PerTensor<WantedErrors> wanted_;
  std::vector<OpenLayer> open_;
};

}  // namespace tqlint
