#include "simd/product.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "simd/dense.h"
#include "simd/every_instruction_set.h"
#include "target/multiplier.h"

namespace tqlint::simd {
namespace {

using Random = std::mt19937;

int between(Random& random, int low, int high) {
  return std::uniform_int_distribution(low, high)(random);
}

std::pair<int, int> range_of(Element element) {
  switch (element) {
    case Element::int8:
      return {-128, 127};
    case Element::uint8:
      return {0, 255};
    case Element::int9:
      return {-255, 255};
    default:
      return {-32768, 32767};
  }
}

/// Numbers in their stored form, and less their zero point.
struct Numbers {
  std::vector<std::byte> stored;
  std::vector<double> values;
};

Numbers random_numbers(Random& random, Format format, size_t count) {
  const size_t size = size_of(format.element);
  Numbers numbers{.stored = std::vector<std::byte>(count * size)};
  for (size_t i = 0; i < count; ++i) {
    if (format.element == Element::float32) {
      const float real = std::normal_distribution<float>()(random);
      std::memcpy(&numbers.stored[i * size], &real, size);
      numbers.values.push_back(real);
    } else {
      const auto [low, high] = range_of(format.element);
      const int whole = between(random, low, high);
      std::memcpy(&numbers.stored[i * size], &whole, size);
      numbers.values.push_back(whole - format.zero_point);
    }
  }
  return numbers;
}

/// A product with random operands, whose windows overlap and whose output rows have gaps between them.
struct Problem {
  static constexpr size_t gap = 3;

  ProductShape shape;
  Grid grid;
  std::vector<size_t> run_offsets;
  std::vector<size_t> run_starts;
  Numbers input;
  Numbers weights;

  Problem(Random& random, const ProductShape& product, size_t lines, size_t length) : shape(product) {
    const size_t pixel = shape.depthwise ? shape.channels : shape.depth;
    const size_t output_step = shape.channels + gap;
    grid = {lines, length, (length + 1) * pixel, pixel, length * output_step, output_step};
    for (size_t run = 0; run < shape.runs; ++run) {
      run_offsets.push_back(run * (pixel + 1));
      run_starts.push_back(run * shape.depth);
    }
    input = random_numbers(random, shape.input, input_start(rows() - 1) + run_offsets.back() + pixel);
    weights = random_numbers(random, shape.weights, shape.channels * shape.runs * shape.depth);
  }

  size_t rows() const { return grid.lines * grid.length; }
  size_t input_start(size_t row) const {
    return row / grid.length * grid.input_line_step + row % grid.length * grid.input_step;
  }

  /// The plain loops. `add` takes a sum, an input and a weight; `finish` a sum and its channel.
  template <class Output, class Sum, class Add, class Finisher>
  std::vector<Output> expected(Sum zero, Add add, Finisher finish) const {
    std::vector<Output> output(rows() * grid.output_step);
    for (size_t row = 0; row < rows(); ++row) {
      for (size_t c = 0; c < shape.channels; ++c) {
        Sum sum = zero;
        for (size_t run = 0; run < shape.runs; ++run) {
          for (size_t k = 0; k < shape.depth; ++k) {
            const double x = input.values[input_start(row) + run_offsets[run] + (shape.depthwise ? c : k)];
            const double weight = weights.values[(c * shape.runs + run) * shape.depth + k];
            sum = add(sum, static_cast<Sum>(x), static_cast<Sum>(weight));
          }
        }
        output[row * grid.output_step + c] = static_cast<Output>(finish(sum, c));
      }
    }
    return output;
  }

  template <class Output>
  std::vector<Output> actual(const void* bias, bool bias_is_int64, const Finish& finish) const {
    const Product product(shape);
    const AlignedBytes packed(product.packed_bytes());
    product.pack({weights.stored.data(), shape.runs * shape.depth, run_starts, 1, bias, bias_is_int64},
                 packed.data());
    const AlignedBytes staged(input.values.size() * product.staged_size() + cache_line);
    product.stage(input.stored.data(), input.values.size(), staged.data());
    std::vector<Output> output(rows() * grid.output_step);
    product.run({product.reads_in_place() ? input.stored.data() : staged.data(), run_offsets, packed.data(),
                 output.data(), grid, finish});
    return output;
  }
};

/// Every width of panel and of tile, whole and in part, and more rows than one block has.
std::vector<Problem> problems(Random& random, Format input, Format weights) {
  struct Sizes {
    size_t channels, runs, depth, lines, length;
  };
  constexpr std::array<Sizes, 11> all{{{9, 2, 1031, 1, 2},
                                       {1, 1, 1, 1, 1},
                                       {70, 1, 3, 7, 7},
                                       {3, 2, 3, 5, 53},
                                       {8, 3, 9, 1, 25},
                                       {16, 1, 34, 2, 4},
                                       {21, 9, 2, 3, 3},
                                       {45, 2, 5, 1, 7},
                                       {64, 1, 70, 1, 1},
                                       {131, 3, 4, 2, 13},
                                       {5, 300, 3, 1, 2}}};
  std::vector<Problem> result;
  for (const Sizes& sizes : all) {
    result.emplace_back(random, ProductShape{input, weights, sizes.channels, sizes.runs, sizes.depth, false},
                        sizes.lines, sizes.length);
    result.emplace_back(random, ProductShape{input, weights, sizes.channels, sizes.runs, 1, true},
                        sizes.lines, sizes.length);
  }
  return result;
}

int64_t add_exactly(int64_t sum, int64_t x, int64_t weight) {
  return sum + x * weight;
}

int64_t requantized(int64_t sum, double factor, const Requantizer& by) {
  int64_t value = 0;
  if (by.rescaling == Rescaling::in_double) {
    value = std::llround(static_cast<double>(sum) * factor);
  } else if (by.wide) {
    value = rescale_wide(sum, multiplier_of(factor));
  } else {
    value = rescale(static_cast<int32_t>(sum), multiplier_of(factor), by.rescaling);
  }
  return std::clamp<int64_t>(value + by.output.zero_point, by.low, by.high);
}

template <class Output>
void check_requantized(Format input, Format weights, Requantizer by) {
  Random random(1);
  for (const Problem& problem : problems(random, input, weights)) {
    std::vector<int64_t> bias;
    std::vector<double> factors;
    for (size_t c = 0; c < problem.shape.channels; ++c) {
      bias.push_back(between(random, -5000, 5000));
      factors.push_back(std::ldexp(between(random, 1000, 2000), -between(random, 16, 23)));
    }
    by.set_factors(factors);
    const auto expected = problem.expected<Output>(int64_t{0}, add_exactly, [&](int64_t sum, size_t c) {
      return requantized(sum + bias[c], factors[c], by);
    });
    on_every_instruction_set(
        [&] { CHECK(problem.actual<Output>(bias.data(), true, {.requantizer = &by}) == expected); });
  }
}

constexpr std::array rescalings{Rescaling::twice, Rescaling::once, Rescaling::in_double};

TEST_CASE("float sums are taken in one order on every instruction set") {
  Random random(1);
  for (const Problem& problem : problems(random, {}, {})) {
    const Numbers bias = random_numbers(random, {}, problem.shape.channels);
    on_every_instruction_set([&] {
      const auto add = [fused = kernels().fuses_multiply_add](float sum, float x, float weight) {
        return fused ? std::fma(x, weight, sum) : x * weight + sum;
      };
      const auto finish = [&](float sum, size_t c) {
        return std::clamp(sum + static_cast<float>(bias.values[c]), -3.0F, 6.0F);
      };
      CHECK(problem.actual<float>(bias.stored.data(), false, {.low = -3, .high = 6}) ==
            problem.expected<float>(0.0F, add, finish));
    });
  }
}

TEST_CASE("integer sums are exact") {
  using enum Element;
  const std::array<std::pair<Format, Format>, 7> formats{{{{int8, -128}, {int8}},
                                                          {{int8, 127}, {int8}},
                                                          {{int8, 5}, {int8, -128}},
                                                          {{uint8, 255}, {uint8, 0}},
                                                          {{int9}, {int8}},
                                                          {{int16}, {int8}},
                                                          {{int16}, {int16}}}};
  Random random(1);
  for (const auto& [input, weights] : formats) {
    for (const Problem& problem : problems(random, input, weights)) {
      const auto expected =
          problem.expected<int32_t>(int64_t{0}, add_exactly, [](int64_t sum, size_t) { return sum; });
      on_every_instruction_set([&] { CHECK(problem.actual<int32_t>(nullptr, false, {}) == expected); });
    }
  }
}

TEST_CASE("products are requantized as the scalar rules say") {
  using enum Element;
  for (const Rescaling rescaling : rescalings) {
    check_requantized<int8_t>({int8, -7}, {int8}, {{int8, -20}, -100, 127, rescaling});
    check_requantized<int8_t>({int8, -7}, {int8}, {{int8, -20}, -20, 90, rescaling});
    check_requantized<uint8_t>({uint8, 120}, {uint8, 131}, {{uint8, 140}, 0, 250, rescaling});
    check_requantized<int16_t>({int16}, {int8}, {{int16}, -32768, 32767, rescaling, true});
    check_requantized<int16_t>({int16}, {int8}, {{int16}, 0, 32767, rescaling, false});
  }
}

TEST_CASE("requantizing is exact at ties and at the ends of int32") {
  // With zero weights, each channel's sum is its bias.
  std::vector<int32_t> sums{std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max(),
                            -(1 << 30), 1 << 30};
  for (int32_t sum = -140; sum <= 140; ++sum) {
    sums.push_back(sum);
  }
  Random random(1);
  Problem problem(random, {{Element::int8}, {Element::int8}, sums.size()}, 1, 1);
  std::ranges::fill(problem.weights.stored, std::byte{0});
  for (const double factor :
       {0.0, 1e-12, 0x1p-32, 0x1p-31, 0.0625, 0.1, 0.25, 0.3, 0.5 - 1e-9, 0.5, 0.75, 1.5}) {
    for (const Rescaling rescaling : rescalings) {
      CAPTURE(factor);
      Requantizer by{{Element::int8, 3}, -128, 127, rescaling};
      by.set_factors(std::vector(sums.size(), factor));
      const auto expected = problem.expected<int8_t>(
          int64_t{0}, add_exactly, [&](int64_t, size_t c) { return requantized(sums[c], factor, by); });
      on_every_instruction_set(
          [&] { CHECK(problem.actual<int8_t>(sums.data(), false, {.requantizer = &by}) == expected); });
    }
  }
}

TEST_CASE("requantizing 64-bit sums is exact at ties and beyond the precision of a double") {
  // The first, times a significand of 0x7FFF, is one short of a tie, which a double cannot tell.
  std::vector<int64_t> sums{17593259819009, int64_t{1} << 46, -(int64_t{1} << 40)};
  for (int64_t sum = -70; sum <= 70; ++sum) {
    sums.push_back(sum);
  }
  Random random(1);
  Problem problem(random, {{Element::int16}, {Element::int8}, sums.size()}, 1, 1);
  std::ranges::fill(problem.weights.stored, std::byte{0});
  for (const double factor : {0.0, 0x7FFFp-45, 0.0625, 0.1, 0.5, 1.5, 100.0}) {
    for (const Rescaling rescaling : rescalings) {
      CAPTURE(factor);
      Requantizer by{{Element::int16}, -32768, 32767, rescaling, true};
      by.set_factors(std::vector(sums.size(), factor));
      const auto expected = problem.expected<int16_t>(
          int64_t{0}, add_exactly, [&](int64_t, size_t c) { return requantized(sums[c], factor, by); });
      on_every_instruction_set(
          [&] { CHECK(problem.actual<int16_t>(sums.data(), true, {.requantizer = &by}) == expected); });
    }
  }
}

TEST_CASE("the largest sums of 16x8 do not overflow") {
  Random random(1);
  Problem problem(random, {{Element::int16}, {Element::int8}, 3, 1, 2000}, 1, 1);
  std::ranges::fill(problem.weights.stored, std::byte{0x80});
  for (size_t i = 0; i < problem.input.stored.size(); ++i) {
    problem.input.stored[i] = i % 2 == 0 ? std::byte{0} : std::byte{0x80};
  }
  Requantizer by{{Element::int16}, -32768, 32767, Rescaling::twice, true};
  by.set_factors(std::vector(3, 0x1p-22));
  on_every_instruction_set(
      [&] { CHECK(problem.actual<int16_t>(nullptr, false, {.requantizer = &by}).front() == 2000); });
}

TEST_CASE("a dense matrix multiplies vectors, and NaN passes through") {
  on_every_instruction_set([] {
    const std::array<float, 4> weights{1, 2, 3, 4};
    const std::array<float, 2> bias{10, 20};
    const std::array<float, 4> inputs{1, -2, 0, std::numeric_limits<float>::quiet_NaN()};
    std::array<float, 4> sums{};
    DenseWeights({}, {}, weights.data(), 2, 2, bias.data()).multiply(inputs.data(), 2, nullptr, sums.data());
    CHECK(sums[0] == 7);
    CHECK(sums[1] == 15);
    CHECK(std::isnan(sums[2]));
  });
}

TEST_CASE("a dense int8 matrix takes off the input's zero point") {
  on_every_instruction_set([] {
    const std::array<int8_t, 4> weights{1, 2, -3, 4};
    const std::array<int8_t, 2> inputs{15, -128};
    const DenseWeights matrix({Element::int8, 5}, {Element::int8}, weights.data(), 2, 2);
    const AlignedBytes scratch(matrix.scratch_bytes(1));
    std::array<int32_t, 2> sums{};
    matrix.multiply(inputs.data(), 1, scratch.data(), sums.data());
    CHECK(sums == std::array{10 - 266, -30 - 532});
  });
}

}  // namespace
}  // namespace tqlint::simd
