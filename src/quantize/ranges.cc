#include "quantize/ranges.h"

#include "simd/statistics.h"

namespace tqlint {

Range range_of(std::span<const float> values) {
  const simd::Extent extent = simd::extent_of(values.data(), values.size());
  return extent.low > extent.high ? Range{} : Range{extent.low, extent.high};
}

}  // namespace tqlint
