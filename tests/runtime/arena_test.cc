#include "runtime/arena.h"

#include <random>

#include <doctest/doctest.h>

#include "runtime/graphs.h"

namespace tqlint {

TEST_CASE("a chain needs room for two tensors, however long it is") {
  TestGraph chain;
  int tensor = chain.input({1});
  for (int i = 0; i < 50; ++i) {
    tensor = chain.op(OpCode::RELU, {tensor});
  }
  std::vector<size_t> bytes(chain.graph().tensors.size(), 640);
  bytes.front() = 0;
  CHECK(lay_out_arena(chain.graph(), bytes).size == 1280);
}

TEST_CASE("a reshaped tensor lies where its source does, and keeps that place for as long as it is read") {
  TestGraph graph;
  const int source = graph.op(OpCode::RELU, {graph.input({1})});
  const int reshaped = graph.op(OpCode::SQUEEZE, {source});
  const int other = graph.op(OpCode::RELU, {graph.op(OpCode::RELU, {source})});
  const int sum = graph.op(OpCode::ADD, {reshaped, other});
  std::vector<size_t> bytes(graph.graph().tensors.size(), 640);
  bytes.front() = 0;
  const ArenaLayout arena = lay_out_arena(graph.graph(), bytes);
  CHECK(arena.offsets[reshaped] == arena.offsets[source]);
  CHECK(arena.offsets[other] != arena.offsets[source]);
  CHECK(arena.offsets[sum] != arena.offsets[source]);
  CHECK(arena.size == 3 * 640);
}

TEST_CASE("no operator's output lands on a tensor that is still to be read") {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  TestGraph tangle;
  std::vector<size_t> bytes{0};
  std::vector<size_t> last_reader{0};
  tangle.input({1});
  for (size_t output = 1; output < 300; ++output) {
    const size_t near = output - 1 - (random() % std::min<size_t>(output, 3));
    const size_t far = random() % output;
    tangle.op(OpCode::ADD, {static_cast<int>(near), static_cast<int>(far)});
    bytes.push_back(1 + (random() % 5000));
    last_reader.push_back(output);
    last_reader[near] = output;
    last_reader[far] = output;
  }

  const ArenaLayout arena = lay_out_arena(tangle.graph(), bytes);
  size_t clashes = 0;
  for (size_t first = 1; first < bytes.size(); ++first) {
    CHECK(arena.offsets[first] + bytes[first] <= arena.size);
    for (size_t second = first + 1; second <= last_reader[first]; ++second) {
      const bool overlap = arena.offsets[first] < arena.offsets[second] + bytes[second] &&
                           arena.offsets[second] < arena.offsets[first] + bytes[first];
      clashes += static_cast<size_t>(overlap);
    }
  }
  CHECK(clashes == 0);
}

}  // namespace tqlint
