#include "measure/resources.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/memory.h"
#include "base/text.h"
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

void fit_threads(const MemoryNeed& need, Workers& workers, std::vector<std::string>& remarks) {
  require_memory(need.shared + need.per_thread, "running it");
  for (const MemoryLimit& limit : memory_limits()) {
    // The other half is for what the estimate leaves out: cached samples, scratch memory and tuning.
    const double spare = (static_cast<double>(limit.left) - need.shared - need.per_thread) / 2;
    const double further =
        std::max(spare, 0.0) / std::max(need.per_thread + static_cast<double>(limit.thread_bytes), 1.0);
    if (1 + further < workers.threads) {
      const int threads = 1 + static_cast<int>(further);
      remarks.push_back(fmt::format("Used {} in place of {}, to fit the {} of memory that {} leaves.",
                                    counted(threads, "thread"), workers.threads, byte_count(limit.left),
                                    limit.name));
      workers.threads = threads;
    }
  }
}

}  // namespace

void fit_to_resources(const Model& model, std::span<const Samples> samples, Workers& workers,
                      std::vector<std::string>& remarks) {
  MemoryNeed most;  // One entry runs at a time.
  for (const Footprint& footprint : footprints_of(with_fed_shapes(model, samples))) {
    require_feasible(footprint.multiply_adds);
    const MemoryNeed need = need_of(footprint);
    most = {std::max(most.shared, need.shared), std::max(most.per_thread, need.per_thread)};
  }
  fit_threads(most, workers, remarks);
}

}  // namespace tqlint
