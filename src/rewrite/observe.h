#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "runtime/observer.h"

namespace tqlint {

/// Watches the run of one sample, on any thread.
class SampleObserver : public Observer {
 public:
  /// Adds what it saw to some total. Observers are called on to do so one at a time, in sample order.
  virtual void merge_in_order() = 0;
};

/// Runs a float model on every sample, each with a new observer. Throws OperatorError.
void observe_samples(const Model& model, std::span<const Samples> samples, const Workers& workers,
                     std::string_view stage,
                     const std::function<std::shared_ptr<SampleObserver>(size_t sample)>& make_observer);

}  // namespace tqlint
