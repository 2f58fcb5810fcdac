#include "measure/usage.h"

namespace tqlint {

Samples without_metric(Samples samples) {
  if (samples.usage && samples.usage->metric) {
    Usage usage = *samples.usage;
    usage.metric = nullptr;
    samples.usage = std::make_shared<const Usage>(std::move(usage));
  }
  return samples;
}

}  // namespace tqlint
