#include "measure/resources.h"

#include <algorithm>

#include "ops/multiply_adds.h"
#include "runtime/footprint.h"

namespace tqlint {
namespace {

/// In bytes.
struct MemoryNeed {
  double shared = 0;
  double per_thread = 0;
};

/// Measuring takes the most, since it runs the float model and the quantized one side by side.
MemoryNeed need_of(const Footprint& run) {
  // Each model has its own. The quantized one packs integers, but also holds them plain and in its file.
  constexpr double copies_of_constants = 2;
  // The float model's, and a quarter each for the quantized model's and for running a layer alone.
  constexpr double copies_of_activations = 1.5;
  // Both models' as real numbers, and those of the sample before.
  constexpr double copies_of_outputs = 4;
  return {
      .shared = copies_of_constants * (run.folded + run.weights),
      .per_thread = (copies_of_activations * (run.arena + run.inputs)) + (copies_of_outputs * run.outputs)};
}

Model with_fed_shapes(Model model, std::span<const Samples> samples) {
  for (const Samples& part : samples) {
    if (!part.data->usable()) {
      continue;
    }
    const std::vector<Shape> shapes = input_shapes(*part.data);
    for (size_t input = 0; input < shapes.size(); ++input) {
      Tensor& tensor = model.tensor(part.entry.inputs[input].tensor);
      tensor.shape = shapes[input];
      tensor.shape_signature.clear();
      tensor.has_rank = true;
    }
  }
  return model;
}

std::optional<ThreadLimit> limit_for(const MemoryNeed& need, int threads) {
  require_memory(need.shared + need.per_thread, "running it");
  std::optional<ThreadLimit> tightest;
  for (const MemoryLimit& limit : memory_limits()) {
    // The other half is for what the estimate leaves out: cached samples, scratch memory and tuning.
    const double spare = (static_cast<double>(limit.left) - need.shared - need.per_thread) / 2;
    const double further =
        std::max(spare, 0.0) / std::max(need.per_thread + static_cast<double>(limit.thread_bytes), 1.0);
    if (1 + further < (tightest ? tightest->threads : threads)) {
      tightest = {1 + static_cast<int>(further), threads, limit};
    }
  }
  return tightest;
}

}  // namespace

std::optional<ThreadLimit> thread_limit_for(const Model& model, std::span<const Samples> samples,
                                            int threads) {
  MemoryNeed most;  // One entry runs at a time.
  for (const Footprint& footprint : footprints_of(with_fed_shapes(model, samples))) {
    require_feasible(footprint.multiply_adds);
    const MemoryNeed need = need_of(footprint);
    most = {std::max(most.shared, need.shared), std::max(most.per_thread, need.per_thread)};
  }
  return limit_for(most, threads);
}

}  // namespace tqlint
