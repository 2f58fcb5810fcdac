#include "board/simulator.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "measure/reals.h"
#include "runtime/session.h"

namespace tqlint {

TestVectors test_vectors_of(const Model& reference, const Quantized& quantized, const Samples& samples,
                            std::span<const size_t> numbers) {
  const int subgraph = samples.entry.subgraph;
  ValuesBySample fed(numbers.size());
  for (size_t sample = 0; sample < fed.size(); ++sample) {
    fed[sample] = samples.data->sample(numbers[sample]);
  }

  TestVectors vectors{.entry = entry_at(quantized.model, subgraph),
                      .reals = ValuesBySample(fed.size()),
                      .stored = ValuesBySample(fed.size())};
  const std::vector<int>& fed_tensors = reference.subgraphs[subgraph].inputs;
  for (const Port& port : vectors.entry.inputs) {
    const auto partner = std::ranges::find(fed_tensors, quantized.partners[port.tensor]);
    if (partner == fed_tensors.end()) {
      fail("'{}' has no counterpart in the float model", port.name);
    }
    const size_t position = partner - fed_tensors.begin();
    vectors.normalizations.push_back(samples.data->feeds()[position].normalization);
    for (size_t sample = 0; sample < fed.size(); ++sample) {
      vectors.reals[sample].push_back(fed[sample][position]);
      vectors.stored[sample].push_back(as_input(quantized.model, port.tensor, fed[sample][position]));
    }
  }
  return vectors;
}

TestVectors first_samples(const Model& reference, const Quantized& quantized, const Samples& samples,
                          size_t count) {
  std::vector<size_t> numbers(std::min(count, samples.data->size()));
  std::iota(numbers.begin(), numbers.end(), 0);
  return test_vectors_of(reference, quantized, samples, numbers);
}

Simulator::Simulator(const Model& model, const TestVectors& vectors, Rounding rounding) {
  std::vector<Shape> shapes;
  for (const Value& input : vectors.stored.at(0)) {
    shapes.push_back(input.shape);
  }
  program_ = std::make_unique<const Program>(model, vectors.entry.subgraph, shapes, rounding);
}

ValuesBySample Simulator::outputs_for(const ValuesBySample& inputs) const {
  Observer idle;
  return outputs_for(inputs, idle);
}

ValuesBySample Simulator::outputs_for(const ValuesBySample& inputs, Observer& observer) const {
  Session session(*program_);
  ValuesBySample outputs(inputs.size());
  for (size_t sample = 0; sample < inputs.size(); ++sample) {
    for (const Value& output : session.run_sample(sample, inputs[sample], observer)) {
      outputs[sample].push_back(clone(output));
    }
  }
  return outputs;
}

std::vector<double> numbers_of(const Value& value) {
  if (value.type == TensorType::FLOAT32) {
    return {value.as<const float>().begin(), value.as<const float>().end()};
  }
  const std::vector<int64_t> integers = integers_of(value);
  return {integers.begin(), integers.end()};
}

std::vector<double> numbers_of(const ValuesBySample& rounds, size_t port) {
  std::vector<double> numbers;
  for (const std::vector<Value>& round : rounds) {
    std::ranges::copy(numbers_of(round[port]), std::back_inserter(numbers));
  }
  return numbers;
}

Value value_of(std::span<const double> numbers, TensorType type, const Shape& shape) {
  Value value = make_value(type, shape);
  if (type == TensorType::FLOAT32) {
    std::ranges::transform(numbers, value.as<float>().begin(),
                           [](double x) { return static_cast<float>(x); });
    return value;
  }
  constexpr double largest = 0x1p62;
  const size_t size = element_size(type);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const double bounded = std::isnan(numbers[i]) ? 0 : std::clamp(numbers[i], -largest, largest);
    const auto whole = static_cast<int64_t>(bounded);
    std::memcpy(value.data + i * size, &whole, size);  // The low bytes come first, as in a .tflite file.
  }
  return value;
}

double largest_magnitude(std::span<const double> numbers) {
  double largest = std::numeric_limits<float>::min();
  for (const double number : numbers) {
    largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  }
  return largest;
}

double step_of(const Model& model, Place port, std::span<const double> numbers) {
  const Subgraph& graph = model.subgraphs[port.subgraph];
  if (model.tensor(port).type != TensorType::FLOAT32) {
    return 1;
  }
  for (const Operator& op : graph.operators) {
    const bool stores = op.code == OpCode::QUANTIZE && op.input(0) == port.index;
    const bool restores = op.code == OpCode::DEQUANTIZE && op.outputs.at(0) == port.index;
    if (stores || restores) {
      const Tensor& stored = graph.tensors[stores ? op.outputs.at(0) : op.input(0)];
      if (stored.is_quantized() && is_real_valued(stored)) {
        return stored.quantization.scales.front();
      }
    }
  }
  return largest_magnitude(numbers) / 1e4;
}

}  // namespace tqlint
