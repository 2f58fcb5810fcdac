#include <doctest/doctest.h>

#include "measure/measure.h"
#include "measure/reals.h"
#include "model/write.h"
#include "ops/support/stored_weights.h"
#include "optimize/blame/diagnosis.h"
#include "optimize/layer_noise.h"
#include "optimize/layers.h"
#include "optimize/mixed_precision.h"
#include "optimize/optimize.h"
#include "optimize/tuning/histograms.h"
#include "quantize/dense_chain.h"

namespace tqlint {
namespace {

/// Twelve layers, of which the output of layer 7 is ruined by 8 bits.
struct UnevenChain {
  Model model = dense_chain(12, 7);
  std::vector<Samples> samples = noise_samples(model, 60);
  Candidate start = calibrated(model, samples);

  double db_of(const Candidate& candidate) const {
    const Measurements measured =
        measure(candidate.model, quantize(candidate), samples, litert_reference_rounding, {});
    return quality_of(measured.outputs.at(0), {}).db;
  }

  Optimization widened_for(double least_db) const {
    return tune_and_widen(start, {.tuning = samples}, {.budget = Budget{.min_sqnr_db = least_db}});
  }
};

TEST_CASE_FIXTURE(UnevenChain,
                  "the search widens the two layers around a ruined tensor, as is cheapest on the target") {
  start.config.allowed = {Allowance::int16, Allowance::float32};
  REQUIRE(db_of(start) < 10);
  Scheme cheapest = float_scheme;
  SUBCASE("on LiteRT") {}
  SUBCASE("on an Ethos-U") {
    start.config.device.target = Target::ethos_u;
    cheapest = {TensorType::INT16};
  }
  start.config.device.max_file_bytes = 1'000'000;
  const Optimization found = widened_for(20);
  CHECK(found.widened == Overrides{{{0, 7}, cheapest}, {{0, 8}, cheapest}});
  CHECK(found.tuned.fixes.size() == 1);
  CHECK(db_of(found.tuned.candidate) >= 20);
}

TEST_CASE_FIXTURE(UnevenChain, "a budget that is met, or out of reach, widens nothing") {
  start.config.allowed = {Allowance::float32};
  const Optimization met = widened_for(-20);
  CHECK(met.widened.empty());
  CHECK(met.search.kind == SearchOutcome::Kind::no_search);
  const Optimization missed = widened_for(80);
  CHECK(missed.widened.empty());
  CHECK(missed.search.passes_with_float_interface);
}

/// Layers of one kind that each can be widened at a price of 1, and this growth.
SearchSpace space_of(size_t layers, double growth = 0) {
  SearchSpace space;
  for (int layer = 0; std::cmp_less(layer, layers); ++layer) {
    space.layers.push_back({{{0, layer}}, {SchemeChoice{}, SchemeChoice{.price = 1, .growth = growth}}, 1});
  }
  return space;
}

double noise_of_layer(const SearchSpace& space, size_t layer) {
  return space.layers.at(layer).choices.front().value().noise;
}

TEST_CASE("layers that each ruin the result are all found, in fewer trials than there are layers") {
  const Model model = dense_chain(81);
  SearchSpace space = space_of(81);
  std::set<Mix> trials;
  const auto noise_of = [&](const Mix& mix) {
    trials.insert(mix);
    return mix[5] == 0 || mix[40] == 0 || mix[77] == 0 ? 30.0 : 0.0;
  };
  measure_noise(model, noise_of, [] { return true; }, true, space);
  for (size_t layer = 0; layer < 81; ++layer) {
    CHECK((noise_of_layer(space, layer) > 1) == (layer == 5 || layer == 40 || layer == 77));
  }
  CHECK(trials.size() < 45);
}

TEST_CASE("noise that only two narrow layers make together is found from below") {
  const Model model = dense_chain(9);
  SearchSpace space = space_of(9);
  measure_noise(
      model, [](const Mix& mix) { return mix[0] == 0 && mix[7] == 0 ? 30.0 : 0.0; }, [] { return true; },
      true, space);
  CHECK(noise_of_layer(space, 0) > 1);
  CHECK(noise_of_layer(space, 4) < 0.01);
}

TEST_CASE("the front widens the noisiest layers first, and as many as the growth allows") {
  SearchSpace space = space_of(4, 0.07);
  for (size_t layer = 0; layer < 4; ++layer) {
    space.layers[layer].choices.front().value().noise = std::array{1, 8, 2, 4}.at(layer);
  }
  CHECK(pareto_front(space, true) == std::vector<Mix>{{0, 0, 0, 0}, {0, 1, 0, 0}, {0, 1, 0, 1}});
  CHECK(pareto_front(space, false).back() == space.widest());
}

TEST_CASE_FIXTURE(UnevenChain,
                  "tuning and the search meet a budget with no held-out sample, on any number of threads") {
  const Split split{.tuning = noise_samples(model, 60),
                    .fitting = noise_samples(model, 40),
                    .validation = noise_samples(model, 20, 1040),
                    .held_out = noise_samples(model, 20, 2000)};
  start.config = with_float_interface({.allowed = {Allowance::float32}});
  const auto result_on = [&](int threads) {
    const OptimizeOptions options{.tuning = TuneOptions{.workers = {threads}},
                                  .budget = Budget{.min_sqnr_db = 33},
                                  .workers = {threads}};
    return tune_and_widen(start, split, options);
  };
  const Optimization result = result_on(1);
  CHECK(result.tuned.fixes.back().message.find("to meet the accuracy limit") != std::string::npos);
  CHECK_FALSE(result.widened.empty());
  CHECK(db_of(result.tuned.candidate) >= 33);
  CHECK(reads_of(split.held_out) == 0);
  const Bytes file = write_model(quantize(result.tuned.candidate).model);
  CHECK(std::ranges::equal(file.view(), write_model(quantize(result_on(3).tuned.candidate).model).view()));
}

TEST_CASE_FIXTURE(UnevenChain, "tuning alone fixes uneven channels") {
  const Tuned tuned = tune(start, split_samples(samples, {}, {}).value(), {});
  CHECK(tuned.fixes.at(0).rule == "channel-range");
  CHECK(db_of(tuned.candidate) > 25);
}

TEST_CASE("a lone extreme that only calibration met is not clipped for free") {
  const Model model = dense_chain(2);
  const std::vector<Samples> few = noise_samples(model, 10);
  const Place hidden{0, model.op({0, 0}).outputs.front()};
  Ranges ranges = calibrate(model, few, {});
  const float extreme = ranges.tensors[hidden].high *= 1.5F;
  CHECK(best_range(histograms_of(model, ranges, {}, few, {}).at(hidden), 2).high > 0.95F * extreme);
}

TEST_CASE_FIXTURE(UnevenChain, "blame finds the ruined tensor, and flags that heal the model") {
  const Quantized quantized = quantize(start);
  const Measurements measured = measure(model, quantized, samples, litert_reference_rounding, {});
  const Profile profile = profile_of(model, samples, {});
  const Budget budget;
  const Workers workers;
  Sensitivity sensitivity(
      {model, quantized, measured, profile, budget, workers, start.config, &start.ranges});
  const Diagnosis diagnosis = diagnose(sensitivity, {});
  CHECK(diagnosis.loss.value().source == Loss::Source::rounding);
  CHECK(model.tensor(diagnosis.loss->culprits.at(0).tensor).name == "model/dense_7/BiasAdd");
  CHECK(diagnosis.in_float.value().passes);
  REQUIRE(diagnosis.in_float->flags.size() == 2);
  CHECK(flag_text(diagnosis.in_float->flags[0]) == "--keep-float model/dense_7");
  CHECK(flag_text(diagnosis.in_float->flags[1]) == "--keep-float model/dense_8");
}

TEST_CASE_FIXTURE(UnevenChain, "a trial of the weights holds no decoded ones, and computes as if it did") {
  const Quantized quantized = quantize(start);
  const Roundings roundings = roundings_of(model, quantized);
  Quantized decoded = with_only_rounded(model, quantized.model, roundings, {}, Clipping::on);
  std::vector<Place> weights;
  for (const Operator& op : model.subgraphs.front().operators) {
    const Place place = weights.emplace_back(Place{0, op.input(1)});
    decoded.model.tensor(place).data = Bytes::of(real_weights({}, *roundings.at(place)));
  }
  const Quantized trial = with_only_rounded(model, quantized.model, roundings, weights, Clipping::on);
  CHECK(trial.model.tensor(weights.front()).data.data() == model.tensor(weights.front()).data.data());

  const auto noise_of = [&](const Quantized& simulated) {
    return measure_outputs(model, simulated, samples, litert_reference_rounding, {}).at(0).deviation.noise;
  };
  CHECK(noise_of(trial) > 0);
  CHECK(noise_of(trial) == noise_of(decoded));
}

TEST_CASE("a trial of a table looks its rows up in integers, and computes as if it were decoded") {
  Model model = dense_chain(1);
  Subgraph& graph = model.subgraphs.front();
  const int table = graph.operators.front().input(1);
  const int axis = add_tensor(graph, {.type = TensorType::INT32, .data = Bytes::of(std::vector<int32_t>{1})});
  const int id = add_tensor(graph, {.type = TensorType::INT32, .shape = {1}, .has_rank = true});
  graph.operators = {{.code = OpCode::ARG_MAX, .inputs = {graph.inputs.front(), axis}, .outputs = {id}},
                     {.code = OpCode::GATHER, .inputs = {table, id}, .outputs = graph.outputs}};
  const std::vector<Samples> samples = noise_samples(model, 20);
  const Quantized quantized = quantize(calibrated(model, samples));
  const Place place{0, table};
  const Roundings roundings = roundings_of(model, quantized);
  Quantized decoded = with_only_rounded(model, quantized.model, roundings, {}, Clipping::on);
  const Tensor& stored = *roundings.at(place);
  decoded.model.tensor(place).data = Bytes::of(reals_of(stored, constant_value(stored)));
  const Quantized trial = with_only_rounded(model, quantized.model, roundings, {&place, 1}, Clipping::on);
  CHECK(trial.model.tensor(place).data.data() == model.tensor(place).data.data());

  const auto noise_of = [&](const Quantized& simulated) {
    return measure_outputs(model, simulated, samples, litert_reference_rounding, {}).at(0).deviation.noise;
  };
  CHECK(noise_of(trial) > 0);
  CHECK(noise_of(trial) == noise_of(decoded));
}

TEST_CASE("the operators of one normalization are one layer, and one with weights stands alone") {
  Model model = dense_chain(1);
  Subgraph& graph = model.subgraphs.front();
  for (const char* name :
       {"model/dense_0/Tanh", "model/norm/Square", "model/norm/Rsqrt", "model/gate/Tanh"}) {
    const int output = add_tensor(graph, {.name = name});
    graph.operators.push_back({.code = OpCode::TANH, .inputs = graph.outputs, .outputs = {output}});
    graph.outputs = {output};
  }
  const std::vector<Place> all = operator_places(model);
  const std::set<Place> operators(all.begin(), all.end());
  CHECK(layers_among(model, operators) == std::vector<Layer>{{{0, 0}}, {{0, 1}}, {{0, 2}, {0, 3}}, {{0, 4}}});
  const std::set<Place> block{{0, 0}, {0, 1}, {0, 4}};
  CHECK(layers_among(model, operators, {&block, 1}) ==
        std::vector<Layer>{{{0, 0}}, {{0, 1}, {0, 4}}, {{0, 2}, {0, 3}}});
}

}  // namespace
}  // namespace tqlint
