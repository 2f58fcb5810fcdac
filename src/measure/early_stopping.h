#pragma once

#include <cstddef>
#include <vector>

#include "measure/layer_meter.h"
#include "quantize/apply.h"
#include "quantize/observations.h"

namespace tqlint {

/// Tells when each layer of one entry has been measured on enough samples for its figures to lie within
/// `layer_tolerance_db` of those on all. It is asked between rounds of samples, whose sizes follow from the
/// figures alone, so the number of threads changes nothing.
class EarlyStopping {
 public:
  /// `calibrated` is what calibration saw of these very samples. Without it, or where a layer could be missed
  /// or there is little to gain, there is one round of all the samples in their own order.
  EarlyStopping(const Quantized& quantized, int subgraph, const std::vector<LayerMeasurement>& layers,
                size_t samples, const Observations* calibrated);

  /// Any number of the first turns are spread over the data.
  size_t sample_at(size_t turn) const { return turn * stride_ % samples_; }
  size_t round_end() const { return round_end_; }

  /// By tensor of the quantized model.
  const PerTensor<char>& converged() const { return converged_; }

  /// False once the tensors that calibration kept serve all the layers that are still open.
  bool needs_float_model() const;

  void add(const PerTensor<TensorErrors>& sample);

  /// To be called once each sample of a round has been added.
  void end_round();

 private:
  /// How one figure's signal and noise vary from sample to sample.
  struct Scatter {
    Deviation total;
    double signal_squares = 0;
    double noise_squares = 0;
    double products = 0;

    void add(const Deviation& sample);
    double samples_needed(double seen, double all) const;
  };

  struct OpenLayer {
    Place tensor;
    double mean_signal = 0;  ///< Of one sample, over all of them.
    bool is_kept = false;    ///< Calibration kept the float model's values of its inputs and its output.
    Scatter accumulated;
    Scatter local;
  };

  size_t samples_;
  bool may_stop_early_;
  size_t stride_ = 1;
  size_t round_end_;
  PerTensor<char> converged_;
  std::vector<OpenLayer> open_;
};

}  // namespace tqlint
