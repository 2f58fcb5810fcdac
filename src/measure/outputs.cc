#include "measure/outputs.h"

#include <algorithm>

#include "measure/reals.h"
#include "model/links.h"

namespace tqlint {
namespace {

bool holds_numbers(const Tensor& tensor) {
  switch (tensor.type) {
    case TensorType::FLOAT32:
    case TensorType::INT8:
    case TensorType::UINT8:
    case TensorType::INT16:
    case TensorType::INT32:
    case TensorType::INT64:
    case TensorType::BOOL:
      return true;
    default:
      return false;
  }
}

int best_class(const std::vector<float>& scores) {
  return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}

Choices choice_of(int in_float, int quantized, std::optional<int> label) {
  const bool was_right = label == in_float;
  const bool is_right = label == quantized;
  return {.count = 1,
          .agreed = static_cast<size_t>(in_float == quantized),
          .labelled = static_cast<size_t>(label.has_value()),
          .right_in_float = static_cast<size_t>(was_right),
          .lost = static_cast<size_t>(was_right && !is_right),
          .gained = static_cast<size_t>(!was_right && is_right)};
}

}  // namespace

bool gives_probabilities(const Model& model, Place output) {
  const Subgraph& graph = model.subgraphs[output.subgraph];
  const Links links = links_of(graph);
  for (int tensor = output.index; tensor != absent && links.producer[tensor] != absent;) {
    const Operator& op = graph.operators[links.producer[tensor]];
    switch (op.code) {
      case OpCode::SOFTMAX:
      case OpCode::LOG_SOFTMAX:
        return true;
      case OpCode::RESHAPE:
      case OpCode::SQUEEZE:
      case OpCode::QUANTIZE:
      case OpCode::DEQUANTIZE:
        tensor = op.input(0);
        break;
      default:
        return false;
    }
  }
  return false;
}

void measure_output(Answer reference, Answer actual, const Partition& partition, bool is_classifier,
                    std::optional<int> label, OutputMeasurement& measurement) {
  if (!holds_numbers(reference.tensor) || !holds_numbers(actual.tensor)) {
    return;
  }
  std::vector<float> expected = reals_of(reference.tensor, reference.value);
  std::vector<float> found = reals_of(actual.tensor, actual.value);
  // Where the data decides an output's size, what one model has and the other lacks counts as error.
  const size_t count = std::max(expected.size(), found.size());
  expected.resize(count);
  found.resize(count);
  const Value as_float{
      TensorType::FLOAT32, {static_cast<int>(count)}, reinterpret_cast<std::byte*>(found.data())};
  measurement.deviation += deviation_of(expected, Tensor{}, as_float);
  measurement.parts = partition.measure(expected, found);

  const Shape& shape = reference.value.shape;
  if (!is_real_valued(reference.tensor)) {
    for (size_t i = 0; i < count; ++i) {
      measurement.choices +=
          choice_of(static_cast<int>(expected[i]), static_cast<int>(found[i]), std::nullopt);
    }
  } else if (is_classifier && count > 1 && !shape.empty() && std::cmp_equal(shape.back(), count)) {
    measurement.choices += choice_of(best_class(expected), best_class(found), label);
  }
}

}  // namespace tqlint
