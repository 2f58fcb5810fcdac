#include "simd/dense.h"

#include <array>

namespace tqlint::simd {
namespace {

constexpr std::array<size_t, 1> one_run{0};

}  // namespace

DenseWeights::DenseWeights(Format input, Format weights, const void* data, size_t units, size_t depth,
                           const void* bias)
    : product_({.input = input, .weights = weights, .channels = units, .depth = depth}),
      packed_(product_.packed_bytes()) {
  product_.pack({.data = data, .channel_step = depth, .run_starts = one_run, .bias = bias}, packed_.data());
}

size_t DenseWeights::scratch_bytes(size_t count) const {
  return product_.reads_in_place() ? 0 : count * product_.shape().depth * product_.staged_size() + cache_line;
}

void DenseWeights::multiply(const void* inputs, size_t count, std::byte* scratch, void* sums) const {
  const ProductShape& shape = product_.shape();
  if (!product_.reads_in_place()) {
    product_.stage(inputs, count * shape.depth, scratch);
    inputs = scratch;
  }
  product_.run({.input = inputs,
                .run_offsets = one_run,
                .packed = packed_.data(),
                .output = sums,
                .grid = {.length = count, .input_step = shape.depth, .output_step = shape.channels}});
}

}  // namespace tqlint::simd
