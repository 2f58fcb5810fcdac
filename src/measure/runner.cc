#include "measure/runner.h"

#include <algorithm>

#include "ops/multiply_adds.h"

namespace tqlint {
namespace {

std::vector<Runner::Lifetime> lifetimes_in(const Subgraph& graph, const Schedule& schedule) {
  const size_t end = graph.operators.size();
  std::vector<Runner::Lifetime> lifetimes(graph.tensors.size(), {.first = end + 1});
  for (const int input : graph.inputs) {
    lifetimes[input].first = 0;
  }
  for (size_t op = 0; op < end; ++op) {
    for (const int input : graph.operators[op].inputs) {
      if (input != absent) {
        lifetimes[input].last = op;
      }
    }
    if (schedule.steps[op].timing != Schedule::Timing::folded) {
      for (const int output : graph.operators[op].outputs) {
        lifetimes[output].first = op + 1;
      }
    }
  }
  for (const int output : graph.outputs) {
    lifetimes[output].last = end;
  }
  return lifetimes;
}

/// An operator whose shapes only running tells counts as one multiply-add.
std::vector<double> running_arithmetic(const Subgraph& graph, const Schedule& schedule) {
  const auto shape_of = [&](int tensor) { return schedule.known[tensor].value_or(Value{}).shape; };
  std::vector<double> sums{0};
  for (size_t op = 0; op < graph.operators.size(); ++op) {
    const bool has_shapes = schedule.steps[op].timing == Schedule::Timing::prepared;
    sums.push_back(sums.back() + (has_shapes ? multiply_adds(graph.operators[op], shape_of) : 1));
  }
  sums.back() = std::max(sums.back(), 1.0);
  return sums;
}

}  // namespace

Runner::Runner(Model model, int subgraph, std::span<const Shape> input_shapes, Rounding rounding, int threads,
               KernelCache* cache)
    : program_(std::move(model), subgraph, input_shapes, rounding, {}, cache),
      lifetimes_(lifetimes_in(graph(), schedule())),
      arithmetic_(running_arithmetic(graph(), schedule())) {
  for (int thread = 0; thread < threads; ++thread) {
    sessions_.emplace_back(program_);
  }
}

LiveTensors Runner::start(std::span<const Value> inputs) const {
  LiveTensors live;
  for (size_t i = 0; i < inputs.size(); ++i) {
    live[graph().inputs.at(i)] = inputs[i];
  }
  return live;
}

Session& Runner::session_at(int thread, size_t sample, size_t first, const LiveTensors& live,
                            bool continues) {
  Session& session = sessions_[thread];
  if (first > 0) {
    session.resume_sample(sample, first, live, idle_);
    return session;
  }
  std::vector<Value> inputs;
  for (const int input : graph().inputs) {
    inputs.push_back(live.at(input));
  }
  session.start_sample(sample, inputs, idle_, continues);
  return session;
}

void Runner::drop_dead(size_t stop, LiveTensors& live) const {
  std::erase_if(live, [&](const auto& held) { return !lifetimes_[held.first].contains(stop); });
}

void Runner::advance(int thread, size_t sample, size_t first, size_t end, LiveTensors& live) {
  Session& session = session_at(thread, sample, first, live, false);
  session.advance(end);
  drop_dead(end, live);
  for (size_t op = first; op < end; ++op) {
    for (const int output : graph().operators[op].outputs) {
      if (lifetimes_[output].contains(end)) {
        live[output] = clone(session.value(output));
      }
    }
  }
}

std::vector<Value> Runner::finish(int thread, size_t sample, size_t first, const LiveTensors& live,
                                  bool continues) {
  return session_at(thread, sample, first, live, continues).finish();
}

void Runner::advance(Checkpoint& checkpoint, size_t end) {
  if (end <= checkpoint.next) {
    return;
  }
  const Workers workers{.threads = static_cast<int>(sessions_.size())};
  for_each_item(workers, "running layers", checkpoint.samples.size(), [&](int thread, size_t sample) {
    advance(thread, sample, checkpoint.next, end, checkpoint.samples[sample]);
  });
  checkpoint.next = end;
}

void Runner::skip(Checkpoint& checkpoint, std::vector<Value> outputs) const {
  const int output = graph().operators[checkpoint.next].outputs.at(0);
  ++checkpoint.next;
  for (size_t sample = 0; sample < outputs.size(); ++sample) {
    checkpoint.samples[sample][output] = std::move(outputs[sample]);
    drop_dead(checkpoint.next, checkpoint.samples[sample]);
  }
}

}  // namespace tqlint
