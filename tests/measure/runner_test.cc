#include "measure/runner.h"

#include <doctest/doctest.h>

#include "quantize/dense_chain.h"

namespace tqlint {
namespace {

/// Four dense layers, to whose output that of the first is added.
Model residual() {
  Model model = dense_chain(4);
  Subgraph& graph = model.subgraphs.front();
  const int sum = add_tensor(graph, {.name = "sum", .shape = {1, chain_width}});
  graph.operators.push_back(
      {.code = OpCode::ADD, .inputs = {graph.outputs[0], graph.operators[0].outputs[0]}, .outputs = {sum}});
  graph.outputs = {sum};
  return model;
}

std::vector<float> floats_in(const Value& value) {
  return {value.as<const float>().begin(), value.as<const float>().end()};
}

TEST_CASE("samples that stop before every operator end as they do in one run") {
  const NoiseRows rows(5, 0);
  Runner runner(residual(), 0, input_shapes(rows), litert_reference_rounding, 2);
  Checkpoint checkpoint;
  for (size_t sample = 0; sample < rows.size(); ++sample) {
    checkpoint.samples.push_back(runner.start(rows.sample(sample)));
  }
  std::vector<size_t> live_counts;
  for (size_t stop = 1; stop <= 5; ++stop) {
    runner.advance(checkpoint, stop);
    live_counts.push_back(checkpoint.samples.front().size());
  }
  CHECK(live_counts == std::vector<size_t>{1, 2, 2, 2, 1});
  for (size_t sample = 0; sample < rows.size(); ++sample) {
    const std::vector<float> whole =
        floats_in(runner.finish(0, sample, 0, runner.start(rows.sample(sample))).at(0));
    CHECK(floats_in(checkpoint.samples[sample].begin()->second) == whole);
  }
}

TEST_CASE("later runs of a session leave the checkpoint that it resumed from as it was") {
  const NoiseRows rows(2, 0);
  Runner runner(residual(), 0, input_shapes(rows), litert_reference_rounding, 1);
  LiveTensors live = runner.start(rows.sample(0));
  runner.advance(0, 0, 0, 2, live);
  const std::vector<float> first = floats_in(runner.finish(0, 0, 2, live).at(0));
  CHECK(floats_in(runner.finish(0, 1, 0, runner.start(rows.sample(1))).at(0)) != first);
  CHECK(floats_in(runner.finish(0, 0, 2, live).at(0)) == first);
}

}  // namespace
}  // namespace tqlint
