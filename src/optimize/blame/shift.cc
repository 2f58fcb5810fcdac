#include "optimize/blame/shift.h"

#include <numeric>

#include "model/links.h"
#include "ops/kernel_cache.h"
#include "runtime/failure.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

constexpr size_t most_samples = 32;

/// With fewer values in a channel, their mean is as much chance as shift.
constexpr size_t fewest_rows = 16;

/// Keeps the latest value of one tensor.
class TensorRecorder final : public Observer {
 public:
  explicit TensorRecorder(Place tensor) : tensor_(tensor) {}

  void on_tensor(Place tensor, const Value& value) override {
    if (tensor == tensor_ && value.type == TensorType::FLOAT32 && !value.shape.empty()) {
      latest = clone(value);
    }
  }

  std::optional<Value> latest;

 private:
  Place tensor_;
};

struct ChannelErrors {
  std::vector<double> sums;
  double squares = 0;
  size_t rows = 0;

  void add(const Value& exact, const Value& rounded) {
    const size_t channels = exact.shape.back();
    if (exact.shape != rounded.shape || channels == 0 || (rows > 0 && channels != sums.size())) {
      return;
    }
    sums.resize(channels);
    const std::span<const float> wanted = exact.as<const float>();
    const std::span<const float> found = rounded.as<const float>();
    for (size_t i = 0; i < wanted.size(); ++i) {
      const double error = double{found[i]} - wanted[i];
      sums[i % channels] += error;
      squares += error * error;
    }
    rows += wanted.size() / channels;
  }
};

/// The two models share the kernels of all other layers, and in the entry's own subgraph stop after this one.
void add_errors(const Model& exact, const Model& rounded, const Samples& samples, Place layer,
                ChannelErrors& errors) {
  const int entry = samples.entry.subgraph;
  const std::vector<Shape> shapes = input_shapes(*samples.data);
  KernelCache kernels;
  const Program first(exact, entry, shapes, litert_reference_rounding, {}, &kernels);
  const Program second(rounded, entry, shapes, litert_reference_rounding, {}, &kernels);
  Session exact_session(first);
  Session rounded_session(second);
  const auto output_in = [&](Session& session, size_t sample, std::span<const Value> inputs) {
    TensorRecorder recorder({layer.subgraph, exact.op(layer).outputs.front()});
    session.start_sample(sample, inputs, recorder);
    session.advance(layer.subgraph == entry ? layer.index + 1 : exact.subgraphs[entry].operators.size());
    return recorder.latest;
  };
  for (size_t sample = 0; sample < std::min(samples.data->size(), most_samples); ++sample) {
    const std::vector<Value> inputs = samples.data->sample(sample);
    const std::optional<Value> wanted = output_in(exact_session, sample, inputs);
    const std::optional<Value> found = output_in(rounded_session, sample, inputs);
    if (wanted && found) {
      errors.add(*wanted, *found);
    }
  }
}

}  // namespace

std::optional<double> shifted_share(const Sensitivity& sensitivity, Place weights) {
  const Model& reference = sensitivity.setup().reference;
  const Subgraph& graph = reference.subgraphs[weights.subgraph];
  const Place layer{weights.subgraph, links_of(graph).consumers[weights.index].at(0)};
  if (reference.op(layer).outputs.empty()) {
    return std::nullopt;
  }
  const Model rounded = with_only_rounded(reference, sensitivity.setup().quantized.model,
                                          sensitivity.roundings(), std::span(&weights, 1), Clipping::on)
                            .model;
  ChannelErrors errors;
  try {
    for (const Samples& samples : sensitivity.setup().profile.samples) {
      add_errors(reference, rounded, samples, layer, errors);
    }
  } catch (const OperatorError&) {
    return std::nullopt;
  }
  if (errors.rows < fewest_rows || !(errors.squares > 0)) {
    return std::nullopt;
  }
  return std::inner_product(errors.sums.begin(), errors.sums.end(), errors.sums.begin(), 0.0) /
         static_cast<double>(errors.rows) / errors.squares;
}

}  // namespace tqlint
