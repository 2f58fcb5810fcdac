#pragma once

#include <memory>
#include <vector>

#include "dataset/samples.h"
#include "quantize/apply.h"
#include "runtime/observer.h"
#include "runtime/program.h"

namespace tqlint {

/// For each of a few samples, a value for each input of an entry, or for each output.
using ValuesBySample = std::vector<std::vector<Value>>;

/// A few samples of a dataset, for an entry of a quantized model.
struct TestVectors {
  Entry entry;
  std::vector<Normalization> normalizations;  ///< That each input's data went through.
  ValuesBySample reals;                       ///< As the float model gets them.
  ValuesBySample stored;                      ///< As the quantized model does.
};

/// The samples of a usable dataset that have these numbers. `reference` is the float model.
TestVectors test_vectors_of(const Model& reference, const Quantized& quantized, const Samples& samples,
                            std::span<const size_t> numbers);

/// Its first ones, and at most `count`.
TestVectors first_samples(const Model& reference, const Quantized& quantized, const Samples& samples,
                          size_t count);

/// Runs a quantized model in one runtime's rounding, each sample from a fresh state. Throws OperatorError.
class Simulator {
 public:
  Simulator(const Model& model, const TestVectors& vectors, Rounding rounding);

  ValuesBySample outputs_for(const ValuesBySample& inputs) const;
  ValuesBySample outputs_for(const ValuesBySample& inputs, Observer& observer) const;

 private:
  std::unique_ptr<const Program> program_;
};

/// A value's elements as they are stored.
std::vector<double> numbers_of(const Value& value);

/// Those of one port, sample after sample.
std::vector<double> numbers_of(const ValuesBySample& rounds, size_t port);

/// Elements of an integer type, which wrap as a cast does, or of float32.
Value value_of(std::span<const double> numbers, TensorType type, const Shape& shape);

/// Of the finite ones, and never 0.
double largest_magnitude(std::span<const double> numbers);

/// How far apart neighbouring values of a port are stored: 1 for integers, and for floats the scale that they
/// are converted to or from. Floats that are not converted get a 10,000th of the largest of `numbers`.
double step_of(const Model& model, Place port, std::span<const double> numbers);

}  // namespace tqlint
