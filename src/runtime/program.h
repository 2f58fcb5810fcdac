#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/arena.h"
#include "runtime/known_values.h"

namespace tqlint {

/// One subgraph, prepared as far as its shapes are known.
struct Schedule {
  enum class Timing {
    folded,    ///< The outputs were worked out during preparation.
    prepared,  ///< The kernel is ready, and the outputs have their place in the arena.
    late,      ///< Shapes depend on the run: each session prepares the kernel when they change.
  };
  struct Step {
    Timing timing = Timing::late;
    Kernel kernel;
  };

  std::vector<Step> steps;  ///< By operator index.
  KnownValues known;
  ArenaLayout arena;
};

/// A model prepared for one entry, one set of input shapes and one runtime's rounding. It does not change
/// afterwards, so any number of sessions may share it.
class Program {
 public:
  /// `kept_until` is for the entry's arena: see `lay_out_arena`. Throws OperatorError.
  Program(Model model, int subgraph, std::span<const Shape> input_shapes, Rounding rounding,
          std::span<const int> kept_until = {}, KernelCache* cache = nullptr);

  // Kernels point into the model.
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() = default;

  const Model& model() const { return model_; }
  int subgraph() const { return subgraph_; }
  Rounding rounding() const { return rounding_; }

  /// Of the entry's subgraph or one that it calls.
  const Schedule& schedule(int subgraph) const { return schedules_.at(subgraph); }

 private:
  void prepare(int subgraph, KnownValues known, std::span<const int> kept_until, KernelCache* cache);

  Model model_;
  int subgraph_;
  Rounding rounding_;
  std::map<int, Schedule> schedules_;
};

}  // namespace tqlint
