#include "measure/evaluator.h"

#include <doctest/doctest.h>

#include "measure/measure.h"
#include "model/options.h"
#include "quantize/dense_chain.h"

namespace tqlint {
namespace {

struct Chain {
  Model model = dense_chain(8);
  std::vector<Samples> samples = noise_samples(model, 20);
  Candidate plain = calibrated(model, samples);

  Evaluator evaluator(EvaluatorLimits limits = {}, int threads = 1) const {
    return {model, samples, litert_reference_rounding, {threads}, limits};
  }

  Candidate with_float(std::initializer_list<int> layers) const {
    Candidate candidate = plain;
    for (const int layer : layers) {
      candidate.config.overrides[{0, layer}] = float_scheme;
    }
    return candidate;
  }

  /// By the full measurement, which has no cache.
  double measured_noise(const Candidate& candidate) const {
    return measure(model, quantize(candidate), samples, litert_reference_rounding, {})
        .outputs.at(0)
        .deviation.noise;
  }
};

double noise_in(const Evaluation& evaluation) {
  return evaluation.value().at(0).deviation.noise;
}

TEST_CASE_FIXTURE(Chain, "no cache, limit or number of threads changes a figure") {
  const std::vector<EvaluatorLimits> all_limits{
      {}, {.answer_bytes = 100}, {.checkpoint_bytes = 200}, {.checkpoint_bytes = 0}};
  const std::vector trials{plain,
                           with_float({7}),
                           with_float({6}),
                           with_float({3}),
                           with_float({6, 7}),
                           with_float({3, 5}),
                           with_float({3, 6}),
                           with_float({0}),
                           with_float({5}),
                           plain};
  for (const int threads : {1, 3}) {
    for (const EvaluatorLimits& limits : all_limits) {
      Evaluator tested = evaluator(limits, threads);
      for (const Candidate& trial : trials) {
        CHECK(noise_in(tested.evaluate(trial)) == measured_noise(trial));
      }
    }
  }
}

TEST_CASE_FIXTURE(Chain, "the float model runs once, as far as there is room for its answers") {
  Evaluator roomy = evaluator();
  Evaluator cramped = evaluator({.answer_bytes = 5 * bytes_to_keep({TensorType::FLOAT32, {chain_width}})});
  for (const int layer : {0, 1, 2}) {
    roomy.evaluate(with_float({layer}));
    cramped.evaluate(with_float({layer}));
  }
  CHECK(roomy.work().float_runs == 20);
  CHECK(cramped.work().float_runs == 20 + 15 + 15);
}

TEST_CASE_FIXTURE(Chain, "configs that come to the same model are run once") {
  Evaluator tested = evaluator();
  Candidate spelt_out = plain;
  spelt_out.config.overrides[{0, 2}] = plain.config.scheme;
  const double first = noise_in(tested.evaluate(plain));
  CHECK(noise_in(tested.evaluate(spelt_out)) == first);
  CHECK(tested.work().trials == 1);
}

TEST_CASE_FIXTURE(Chain, "a change to one range or one bias is another model") {
  Evaluator tested = evaluator();
  const Operator& op = model.op({0, 6});
  Candidate clipped = plain;
  clipped.tuning.clipping[{0, op.outputs.front()}] = {-0.5F, 0.5F};
  Candidate shifted = plain;
  shifted.tuning.corrections[{{0, op.input(1)}, op.input(0)}] = std::vector<float>(chain_width, 1);
  const double usual = noise_in(tested.evaluate(plain));
  CHECK(noise_in(tested.evaluate(clipped)) > 10 * usual);
  CHECK(noise_in(tested.evaluate(shifted)) > 10 * usual);
}

TEST_CASE_FIXTURE(Chain, "a trial resumes where earlier ones parted, and reads no sample") {
  Evaluator tested = evaluator();
  tested.evaluate(plain);
  tested.evaluate(with_float({4}));
  REQUIRE(tested.work().passes == 2);
  const size_t reads = reads_of(samples);
  tested.evaluate(with_float({5}));
  CHECK(tested.work().passes == doctest::Approx(2.5).epsilon(0.02));
  CHECK(reads_of(samples) == reads);
}

TEST_CASE_FIXTURE(Chain, "a trial of the last layer resumes from the first trial, with the same result") {
  model = dense_chain(40);
  plain = calibrated(model, samples);
  Evaluator tested = evaluator();
  tested.evaluate(plain);
  const size_t reads = reads_of(samples);
  const double noise = noise_in(tested.evaluate(with_float({39})));
  CHECK(reads_of(samples) == reads);
  CHECK(noise == measured_noise(with_float({39})));
}

TEST_CASE_FIXTURE(Chain, "variants with the float weights share a layer only where it computes the same") {
  const auto with_relu = [&](int layer) {
    Quantized variant{model, PerTensor<int>(model, absent)};
    for (const Place tensor : tensor_places(model)) {
      variant.partners[tensor] = tensor.index;
    }
    schema::FullyConnectedOptionsT options;
    options.fused_activation_function = schema::ActivationFunctionType::RELU;
    set_options(variant.model.subgraphs.front().operators.at(layer), options);
    return variant;
  };
  Evaluator tested = evaluator();
  for (const int layer : {7, 2, 0, 5}) {
    const double noise = noise_in(tested.evaluate(with_relu(layer)));
    CHECK(noise > 0);
    CHECK(noise == noise_in(evaluator().evaluate(with_relu(layer))));
  }
}

TEST_CASE_FIXTURE(Chain, "a stream never resumes") {
  samples.front().recordings = {0};
  Evaluator tested = evaluator();
  for (const int layer : {4, 5, 6, 7}) {
    tested.evaluate(with_float({layer}));
  }
  CHECK(tested.work().passes == 4);
}

TEST_CASE_FIXTURE(Chain, "work is counted against the bound, and an answer from the cache is free") {
  Evaluator tested = evaluator({.passes = 2});
  tested.evaluate(plain);
  tested.evaluate(plain);
  CHECK(tested.spent() == 0.5);
  tested.evaluate(with_float({0}));
  CHECK(tested.spent() == 1);
}

TEST_CASE_FIXTURE(Chain, "a model that does not run has no evaluation") {
  Quantized broken = quantize(plain);
  broken.model.subgraphs[0].operators[3].inputs.resize(1);
  Evaluator tested = evaluator();
  CHECK_FALSE(tested.evaluate(broken).has_value());
  CHECK(noise_in(tested.evaluate(plain)) == measured_noise(plain));
}

}  // namespace
}  // namespace tqlint
