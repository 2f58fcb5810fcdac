// time_model MODEL THREADS SAMPLES [--operators]
//
// Runs a model on noise, and prints the milliseconds that a sample takes in the best of five rounds. With
// --operators it runs on one thread, and prints each operator's best time instead.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <random>

#include "base/files.h"
#include "base/parallel.h"
#include "model/read.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

class Stopwatch final : public Observer {
 public:
  void on_tensor(Place /*tensor*/, const Value& /*value*/) override {
    const Clock::time_point now = Clock::now();
    lap_ = now - std::exchange(last_, now);
  }

  void on_kernel(Place op, const Kernel& /*kernel*/, const Call& /*call*/) override {
    Milliseconds& so_far = best.try_emplace(op, lap_).first->second;
    so_far = std::min(so_far, lap_);
  }

  std::map<Place, Milliseconds> best;

 private:
  Clock::time_point last_;
  Milliseconds lap_{};
};

Value noise_for(const Tensor& tensor) {
  std::mt19937 random(1);
  const Value value = make_value(tensor.type, tensor.shape);
  if (tensor.type == TensorType::FLOAT32) {
    std::ranges::generate(value.as<float>(),
                          [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(random); });
  } else if (tensor.is_quantized()) {
    std::ranges::generate(value.bytes(), [&] { return static_cast<std::byte>(random()); });
  }
  return value;
}

void time_operators(const Program& program, std::span<const Value> inputs, size_t samples) {
  Session session(program);
  Stopwatch stopwatch;
  for (size_t sample = 0; sample < samples; ++sample) {
    session.run_sample(sample, inputs, stopwatch);
  }
  const Model& model = program.model();
  for (const auto& [place, time] : stopwatch.best) {
    const Operator& op = model.op(place);
    fmt::print("{:.4f} {}", time.count(), name_of(op));
    for (const int tensor : {op.input(0), op.input(1), op.outputs.empty() ? absent : op.outputs.front()}) {
      fmt::print(" {}", tensor == absent ? "-" : to_string(model.tensor({place.subgraph, tensor}).shape));
    }
    fmt::print("\n");
  }
}

void time_samples(const Program& program, std::span<const Value> inputs, int threads, size_t samples) {
  std::deque<Session> sessions;
  for (int thread = 0; thread < threads; ++thread) {
    sessions.emplace_back(program);
  }
  Milliseconds best = Milliseconds::max();
  for (int round = 0; round < 5; ++round) {
    const Clock::time_point start = Clock::now();
    for_each_in_order({threads, {}}, "timing", samples, [&](int thread, size_t /*sample*/) -> Merge {
      sessions[thread].run(inputs);
      return [] {};
    });
    best = std::min<Milliseconds>(best, Clock::now() - start);
  }
  fmt::print("{:.4f}\n", best.count() / static_cast<double>(samples));
}

void time_model(std::vector<std::string> arguments) {
  const bool by_operator = std::erase(arguments, "--operators") > 0;
  const Model model = read_model(map_file(arguments.at(0)), arguments.at(0));
  std::vector<Value> inputs;
  std::vector<Shape> shapes;
  for (const int input : model.subgraphs.front().inputs) {
    inputs.push_back(noise_for(model.tensor({0, input})));
    shapes.push_back(inputs.back().shape);
  }
  const Program program(model, 0, shapes, litert_reference_rounding);
  if (by_operator) {
    time_operators(program, inputs, std::stoul(arguments.at(2)));
  } else {
    time_samples(program, inputs, std::stoi(arguments.at(1)), std::stoul(arguments.at(2)));
  }
}

}  // namespace
}  // namespace tqlint

int main(int argc, char** argv) {
  try {
    tqlint::time_model({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return 1;
}
