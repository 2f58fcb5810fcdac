#include "simd/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "simd/every_instruction_set.h"
#include "target/multiplier.h"

namespace tqlint::simd {
namespace {

/// Odd and even sizes, with and without padding, channels that fill no whole vector, and several blocks.
std::vector<SmallConvolution> convolutions(Format input, Format weights) {
  return {{input, weights, {8, 8, 1}, {8, 8, 1}, 16, 16},
          {input, weights, {7, 7, 1}, {9, 9, 1}, 17, 35},
          {input, weights, {25, 23, 0}, {20, 18, 0}, 21, 19}};
}

/// The plain loops.
template <class T>
std::vector<double> sums_of(const SmallConvolution& convolution, const std::vector<T>& input,
                            const std::vector<T>& weights) {
  const auto& [format, weights_format, down, across, depth, channels] = convolution;
  std::vector<double> sums(down.output * across.output * channels);
  for (size_t i = 0; i < sums.size(); ++i) {
    const auto pixel = static_cast<int64_t>(i / channels);
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t y = pixel / across.output + tap / 3 - down.padding;
      const int64_t x = pixel % across.output + tap % 3 - across.padding;
      for (size_t k = 0; k < depth && y >= 0 && y < down.input && x >= 0 && x < across.input; ++k) {
        sums[i] += (static_cast<double>(input[(y * across.input + x) * depth + k]) - format.zero_point) *
                   weights[(i % channels * 9 + tap) * depth + k];
      }
    }
  }
  return sums;
}

template <class T>
std::vector<T> convolved(const SmallConvolution& convolution, const std::vector<T>& input,
                         const std::vector<T>& weights, const void* bias, const Finish& finish) {
  const Winograd winograd(convolution);
  const AlignedBytes packed(winograd.packed_bytes());
  const AlignedBytes scratch(winograd.scratch_bytes());
  std::vector<T> output(convolution.down.output * convolution.across.output * convolution.output_channels);
  winograd.pack(weights.data(), bias, packed.data());
  CHECK(winograd.run(packed.data(), input.data(), output.data(), finish, scratch.data()));
  return output;
}

template <class T>
std::vector<T> noise(size_t count) {
  std::mt19937 random(count);
  std::vector<T> values(count);
  std::ranges::generate(values, [&] {
    return std::is_integral_v<T> ? static_cast<T>(random())
                                 : static_cast<T>(std::normal_distribution()(random));
  });
  return values;
}

size_t input_count(const SmallConvolution& convolution) {
  return convolution.down.input * convolution.across.input * convolution.input_channels;
}

size_t weight_count(const SmallConvolution& convolution) {
  return 9 * convolution.input_channels * convolution.output_channels;
}

void check_int8(const SmallConvolution& convolution, const std::vector<int8_t>& input,
                const std::vector<int8_t>& weights, double factor) {
  const size_t channels = convolution.output_channels;
  std::vector<int32_t> bias(channels);
  std::ranges::transform(noise<int8_t>(channels), bias.begin(), [](int8_t x) { return x * 201; });
  Requantizer by{{Element::int8, 3}, -128, 127};
  by.set_factors(std::vector(channels, factor));
  std::vector<int8_t> expected;
  for (const double sum : sums_of(convolution, input, weights)) {
    const int32_t total = static_cast<int32_t>(sum) + bias[expected.size() % channels];
    expected.push_back(
        static_cast<int8_t>(std::clamp(rescale_twice(total, multiplier_of(factor)) + 3, -128, 127)));
  }
  on_every_instruction_set(
      [&] { CHECK(convolved(convolution, input, weights, bias.data(), {.requantizer = &by}) == expected); });
}

TEST_CASE("Winograd's convolution is exact in int8") {
  for (const SmallConvolution& convolution : convolutions({Element::int8, -9}, {Element::int8})) {
    check_int8(convolution, noise<int8_t>(input_count(convolution)), noise<int8_t>(weight_count(convolution)),
               7e-4);
  }
}

TEST_CASE("Winograd's convolution holds the largest sums of the most channels that it takes") {
  SmallConvolution convolution{{Element::int8, 127}, {Element::int8}, {3, 1, 0}, {3, 1, 0}, 1827, 16};
  check_int8(convolution, std::vector<int8_t>(input_count(convolution), -128),
             std::vector<int8_t>(weight_count(convolution), -128), 1e-7);

  convolution.down = convolution.across = {8, 8, 1};
  on_every_instruction_set(
      [&] { CHECK(Winograd::suits(convolution, nullptr) == (kernels().bytes.run == nullptr)); });
  ++convolution.input_channels;
  on_every_instruction_set([&] { CHECK(!Winograd::suits(convolution, nullptr)); });
}

TEST_CASE("Winograd's convolution is accurate in float, even beside a huge value") {
  for (const SmallConvolution& convolution : convolutions({}, {})) {
    std::vector<float> input = noise<float>(input_count(convolution));
    input[(3 * convolution.across.input + 3) * convolution.input_channels] = 1e20F;
    const std::vector<float> weights = noise<float>(weight_count(convolution));
    const std::vector<float> bias = noise<float>(convolution.output_channels);
    const std::vector<double> sums = sums_of(convolution, input, weights);
    on_every_instruction_set([&] {
      const std::vector<float> output =
          convolved(convolution, input, weights, bias.data(), {.low = -9, .high = 20});
      double worst = 0;
      for (size_t i = 0; i < sums.size(); ++i) {
        worst =
            std::max(worst, std::abs(output[i] - std::clamp(sums[i] + bias[i % bias.size()], -9.0, 20.0)));
      }
      CHECK(worst < 1e-4);
    });
  }
}

}  // namespace
}  // namespace tqlint::simd
