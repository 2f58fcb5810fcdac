// Replaces a recurrent layer's loop with its steps, or an LSTM's with the builtin that runs them.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "rewrite/attempt.h"
#include "rewrite/input_shapes.h"
#include "rewrite/specialize/specialize.h"

namespace tqlint {
namespace {

using Kind = LoopOutcome::Kind;

std::string title_of(const RecurrentLoop& loop) {
  constexpr std::array cells{"GRU", "LSTM", "SimpleRNN", "RNN"};
  const std::string name = loop.layer.empty() ? "" : fmt::format(" '{}'", loop.layer);
  return fmt::format("the {} layer{}", cells.at(static_cast<size_t>(loop.cell)), name);
}

std::vector<Place> origins_of(const Model& model, const RecurrentLoop& loop) {
  std::vector<Place> origins{model.op(loop.loop).origin};
  for (const Place place : loop.list_operators) {
    origins.push_back(model.op(place).origin);
  }
  for (const int subgraph : {loop.condition, loop.body}) {
    for (const Operator& op : model.subgraphs[subgraph].operators) {
      origins.push_back(op.origin);
    }
  }
  return origins;
}

std::string what_happened(const RecurrentLoop& loop, const LoopOutcome& outcome) {
  switch (outcome.kind) {
    case Kind::unrolled:
      return fmt::format("Unrolled {} into {} that share their weights.", title_of(loop),
                         counted(outcome.steps, "step"));
    case Kind::fused:
      return fmt::format(
          "Fused the {} of {} into one UNIDIRECTIONAL_SEQUENCE_LSTM. It keeps its state from one call to the "
          "next, so reset the interpreter's variables before each sequence.",
          counted(outcome.steps, "step"), title_of(loop));
    case Kind::too_long:
      return fmt::format(
          "The loop of {} stays, as it has more than the {} steps that tqlint unrolls. Export one step, with "
          "the state as an input and an output, and loop in the application.",
          title_of(loop), max_unrolled_steps);
    default:
      return fmt::format(
          "The loop of {} stays, as its number of steps is left to run time. If that is an open dimension of "
          "an input, pass --input-shape or --data.",
          title_of(loop));
  }
}

bool is_mended(const LoopOutcome& outcome) {
  return outcome.kind == Kind::unrolled || outcome.kind == Kind::fused;
}

void unroll_entry(Attempt& attempt, const Entry& entry, const Dataset* data,
                  std::span<const RecurrentLoop> loops) {
  Model model = attempt.model;
  // With no data to tell, an open first dimension is taken for the batch only if no loop may be running over
  // it.
  const auto has_length = [](const RecurrentLoop& loop) { return loop.steps.has_value(); };
  std::vector<std::string> pinned;
  if (data != nullptr || std::ranges::any_of(loops, has_length)) {
    pinned = pin_inputs(model, entry, data);
  }
  const bool may_fuse = attempt.options.can_use(OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM);
  const Specialized result = specialize(model, entry.subgraph, loops, may_fuse);
  for (size_t i = 0; i < loops.size(); ++i) {
    if (is_mended(result.loops[i])) {
      attempt.fixed(what_happened(loops[i], result.loops[i]), origins_of(attempt.model, loops[i]));
    } else {
      attempt.refused(what_happened(loops[i], result.loops[i]));
    }
  }
  if (std::ranges::none_of(result.loops, is_mended)) {
    return;
  }
  if (!pinned.empty()) {
    attempt.fixed(fmt::format("Pinned {}, as a loop is replaced for one size. --input-shape chooses another.",
                              listed(pinned)),
                  result.folded);
  }
  attempt.model = std::move(model);
}

}  // namespace

void unroll_loops(Attempt& attempt) {
  const std::vector<RecurrentLoop> all_loops = find_recurrent_loops(attempt.model);
  const std::vector<Entry> entries = entries_of(attempt.model);
  for (size_t i = 0; i < entries.size(); ++i) {
    std::vector<RecurrentLoop> loops = all_loops;
    std::erase_if(loops,
                  [&](const RecurrentLoop& loop) { return loop.loop.subgraph != entries[i].subgraph; });
    if (!loops.empty()) {
      unroll_entry(attempt, entries[i], attempt.data_for(i), loops);
    }
  }
}

}  // namespace tqlint
