#pragma once

#include <algorithm>
#include <atomic>
#include <random>
#include <string>
#include <vector>

#include "model/edit.h"
#include "quantize/calibrate.h"
#include "quantize/candidate.h"

namespace tqlint {

inline constexpr int chain_width = 8;

/// Evenly spread from -1 to 1, and the same with every standard library.
inline std::vector<float> noise(size_t count, size_t seed) {
  std::mt19937 bits(seed);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return (static_cast<float>(bits() % 2001) / 1000) - 1; });
  return values;
}

/// Dense layers that keep their signal. Layer `uneven`, if there is one, makes its first channel 300 times
/// the others and the next layer undoes that, so its output alone is ruined by 8 bits.
inline Model dense_chain(int length, int uneven = -2) {
  Subgraph graph;
  const auto add = [&](std::string name, Shape shape, Bytes data = {}) {
    const Place origin{0, static_cast<int>(graph.tensors.size())};
    return add_tensor(graph, {.name = std::move(name),
                              .shape = std::move(shape),
                              .has_rank = true,
                              .data = std::move(data),
                              .origin = origin});
  };
  int last = add("x", {1, chain_width});
  graph.inputs = {last};
  for (int layer = 0; layer < length; ++layer) {
    std::vector<float> weights = noise(chain_width * chain_width, layer);
    for (int row = 0; row < chain_width; ++row) {
      for (int column = 0; column < chain_width; ++column) {
        float& weight = weights[(row * chain_width) + column];
        weight = (weight / 8) + (row == column ? 1.0F : 0.0F);
        weight *= layer == uneven && row == 0 ? 300.0F : 1.0F;
        weight /= layer == uneven + 1 && column == 0 ? 300.0F : 1.0F;
      }
    }
    const std::string name = "model/dense_" + std::to_string(layer);
    const int kernel = add(name + "/kernel", {chain_width, chain_width}, Bytes::of(std::move(weights)));
    const int bias = add(name + "/bias", {chain_width}, Bytes::of(std::vector<float>(chain_width)));
    const int output = add(name + "/BiasAdd", {1, chain_width});
    graph.operators.push_back({.code = OpCode::FULLY_CONNECTED,
                               .inputs = {last, kernel, bias},
                               .outputs = {output},
                               .origin = {0, layer}});
    last = output;
  }
  graph.outputs = {last};
  return {.subgraphs = {graph}};
}

/// Rows of noise for a chain, which counts how often it is read.
class NoiseRows final : public Dataset {
 public:
  NoiseRows(size_t count, size_t seed) : count_(count), seed_(seed) {}

  const std::vector<Feed>& feeds() const override { return feeds_; }
  bool usable() const override { return true; }
  size_t size() const override { return count_; }
  std::optional<int> label(size_t /*index*/) const override { return std::nullopt; }
  Position position(size_t index) const override { return {index}; }
  std::vector<std::string> remarks() const override { return {}; }

  std::vector<Value> sample(size_t index) const override {
    ++reads;
    const Value row = make_value(TensorType::FLOAT32, {1, chain_width});
    std::ranges::copy(noise(chain_width, seed_ + index), row.as<float>().begin());
    return {row};
  }

  mutable std::atomic<size_t> reads = 0;

 private:
  std::vector<Feed> feeds_{{.fed_shape = Shape{1, chain_width}}};
  size_t count_;
  size_t seed_;
};

inline std::vector<Samples> noise_samples(const Model& model, size_t count, size_t seed = 1000) {
  return {{entries_of(model).front(), std::make_shared<const NoiseRows>(count, seed)}};
}

inline size_t reads_of(const std::vector<Samples>& samples) {
  return dynamic_cast<const NoiseRows&>(*samples.front().data).reads;
}

inline Candidate calibrated(const Model& model, std::span<const Samples> samples) {
  return {model, calibrate(model, samples, {})};
}

}  // namespace tqlint
