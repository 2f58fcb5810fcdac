#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "simd/combine.h"
#include "simd/every_instruction_set.h"
#include "simd/functions.h"

namespace tqlint::simd {
namespace {

using Kind = Combination::Kind;

int32_t combined_plainly(const Combination& with, int32_t a, int32_t b) {
  a -= with.first_zero_point;
  b -= with.second_zero_point;
  const int32_t first = rescale(a << with.headroom, with.first, with.rescaling);
  const int32_t second = rescale(b << with.headroom, with.second, with.rescaling);
  int32_t joined = a * b;
  if (with.kind == Kind::sum || with.kind == Kind::difference) {
    joined = with.kind == Kind::sum ? first + second : first - second;
  } else if (with.kind == Kind::squared_difference) {
    joined = (first - second) * (first - second);
  }
  const int32_t steps =
      with.kind == Kind::rectified_product && a >= 0 ? first : rescale(joined, with.output, with.rescaling);
  return std::clamp(steps + with.output_zero_point, with.low, with.high);
}

template <class T = int8_t>
void check_combination(const Combination& with, size_t count, size_t first_step, size_t second_step) {
  std::mt19937 random(count);
  std::vector<T> first(count);
  std::vector<T> second(count);
  std::vector<T> expected(count);
  for (size_t i = 0; i < count; ++i) {
    first[i] = static_cast<T>(random());
    second[i] = static_cast<T>(random());
    expected[i] = static_cast<T>(combined_plainly(with, first[i * first_step], second[i * second_step]));
  }
  on_every_instruction_set([&] {
    std::vector<T> actual(count);
    combine(with, {first.data(), first_step}, {second.data(), second_step}, count, actual.data());
    CHECK(actual == expected);
  });
}

TEST_CASE("combine equals the scalar arithmetic, ties included") {
  const Multiplier half = multiplier_of(0.5);
  const std::vector<Combination> combinations{
      {Kind::sum, 20, half, multiplier_of(0.125), multiplier_of(0x1p-20)},
      {Kind::difference, 20, multiplier_of(0.317), half, multiplier_of(1.3e-6)},
      {Kind::squared_difference, 7, half, multiplier_of(0.21), multiplier_of(1e-6)},
      {.kind = Kind::product, .output = multiplier_of(0x1p-6)},
      {.kind = Kind::rectified_product, .first = multiplier_of(1.5), .output = multiplier_of(0.011)},
  };
  for (Combination with : combinations) {
    with.first_zero_point = 9;
    with.second_zero_point = -30;
    with.output_zero_point = -4;
    with.low = -120;
    with.high = 127;
    for (const size_t count : {8, 11, 16, 37, 3001}) {
      check_combination(with, count, 1, 1);
      check_combination(with, count, 0, 1);
      check_combination(with, count, 1, 0);
    }
    with.rescaling = Rescaling::once;
    check_combination(with, 3001, 1, 1);
  }
}

TEST_CASE("an int8 sum is exact for every pair of values, whatever the scales") {
  std::vector<int8_t> first;
  std::vector<int8_t> second;
  for (int pair = 0; pair < 1 << 16; ++pair) {
    first.push_back(static_cast<int8_t>(pair >> 8));
    second.push_back(static_cast<int8_t>(pair));
  }
  std::mt19937 random(first.size());
  const auto octaves = [&](double low, double high) {
    return std::exp2(std::uniform_real_distribution(low, high)(random));
  };
  const auto zero_point = [&] { return static_cast<int32_t>(random() % 256) - 128; };
  for (int trial = 0; trial < 100; ++trial) {
    const Combination with{.kind = trial % 2 == 0 ? Kind::sum : Kind::difference,
                           .headroom = 20,
                           .first = multiplier_of(0.5),
                           .second = multiplier_of(octaves(-6, -1)),
                           .output = multiplier_of(octaves(-22, -16)),
                           .first_zero_point = zero_point(),
                           .second_zero_point = zero_point(),
                           .output_zero_point = zero_point(),
                           .low = -128,
                           .high = 127,
                           .rescaling = trial % 3 == 0 ? Rescaling::once : Rescaling::twice};
    std::vector<int8_t> expected(first.size());
    std::ranges::transform(first, second, expected.begin(), [&](int8_t a, int8_t b) {
      return static_cast<int8_t>(combined_plainly(with, a, b));
    });
    on_every_instruction_set([&] {
      std::vector<int8_t> actual(first.size());
      combine(with, {first.data(), 1}, {second.data(), 1}, first.size(), actual.data());
      CHECK(actual == expected);
    });
  }
}

TEST_CASE("combine equals the scalar arithmetic on int16") {
  const std::vector<Combination> combinations{
      {Kind::sum, 15, multiplier_of(0.5), multiplier_of(0.125), multiplier_of(0x1p-14)},
      {Kind::difference, 15, multiplier_of(0.317), multiplier_of(0.5), multiplier_of(1.3e-4)},
      {.kind = Kind::product, .output = multiplier_of(4.1e-5)},
  };
  for (Combination with : combinations) {
    with.low = -32768;
    with.high = 32767;
    check_combination<int16_t>(with, 3001, 1, 1);
    check_combination<int16_t>(with, 11, 1, 0);
  }
}

TEST_CASE("look_up finds every entry") {
  ByteTable table{};
  std::vector<uint8_t> inputs;
  for (size_t i = 0; i < 300; ++i) {
    inputs.push_back(static_cast<uint8_t>(i * 7));
    table[inputs.back()] = static_cast<uint8_t>((i * 91) + 5);
  }
  on_every_instruction_set([&] {
    std::vector<uint8_t> actual(inputs.size());
    look_up(table, inputs.data(), inputs.size(), actual.data());
    CHECK(std::ranges::equal(actual, inputs, {}, {}, [&](uint8_t x) { return table[x]; }));
  });
}

TEST_CASE("float functions give the same bits on every instruction set, in place or not") {
  std::vector<float> inputs{0, -0.0F, 1e-30F, 88.7F, -87.2F, std::numeric_limits<float>::max()};
  for (int i = -1000; i <= 1000; ++i) {
    inputs.push_back(static_cast<float>(i * std::abs(i)) * 1e-4F);
  }
  for (const Function function : {Function::exp, Function::logistic, Function::tanh, Function::elu,
                                  Function::hard_swish, Function::gelu, Function::approximate_gelu}) {
    std::vector<float> expected(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      apply(function, &inputs[i], 1, &expected[i]);
    }
    on_every_instruction_set([&] {
      std::vector<float> actual = inputs;
      apply(function, actual.data(), actual.size(), actual.data());
      CHECK(std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(float)) == 0);
    });
  }
}

TEST_CASE("hard-swish rounds as a division does, at every magnitude") {
  std::vector<float> inputs;
  for (uint64_t bits = 0; bits >> 32U == 0; bits += 40009) {
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  inputs.push_back(HUGE_VALF);
  std::erase_if(inputs, [](float x) { return std::isnan(x); });
  on_every_instruction_set([&] {
    std::vector<float> actual(inputs.size());
    apply(Function::hard_swish, inputs.data(), inputs.size(), actual.data());
    CHECK(std::ranges::equal(inputs, actual, [](float x, float found) {
      const float expected = x * std::clamp(x + 3, 0.0F, 6.0F) / 6;
      return std::bit_cast<uint32_t>(found) == std::bit_cast<uint32_t>(expected);
    }));
  });
}

}  // namespace
}  // namespace tqlint::simd
