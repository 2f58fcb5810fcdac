#include <algorithm>

#include "base/text.h"
#include "lint/rule.h"
#include "measure/workload.h"

namespace tqlint::slower_than_float_rule {
namespace {

/// A tenth of a millisecond. A quicker run is mostly the runtime's own overhead, which the costs leave out.
constexpr double least_picoseconds = 1e8;

/// "the 12 BATCH_MATMUL operators in int8", for the kind that takes the longest, with its time.
std::pair<std::string, double> slowest_kind(const Model& model) {
  std::map<std::pair<OpCode, Arithmetic>, std::pair<double, size_t>> kinds;
  for (const auto& [place, load] : workload_of(model)) {
    const OpCode code = model.op(place).code;
    auto& [time, count] = kinds[{code, load.arithmetic}];
    time += load.work * unit_time(Target::litert, code, load.arithmetic);
    ++count;
  }
  const auto& [kind, sums] =
      *std::ranges::max_element(kinds, {}, [](const auto& item) { return item.second; });
  return {
      fmt::format("{} in {}", counted(sums.second, name_of(kind.first) + " operator"), name_of(kind.second)),
      sums.first};
}

std::vector<Finding> check(const Measured& stage) {
  const double in_float = estimated_time(stage.unpacked, Target::litert);
  const double quantized = estimated_time(stage.deployed->model, Target::litert);
  if (quantized <= std::max(in_float, least_picoseconds) || in_float == 0) {
    return {};
  }
  const auto [kind, time] = slowest_kind(stage.deployed->model);
  return {
      {.severity = Severity::note,
       .message =
           fmt::format("the quantized model will take about {:.1f} times as long as the float one on a CPU",
                       quantized / in_float),
       .detail =
           fmt::format(". By this estimate, {:.0f}% of the time is in {}", 100 * time / quantized, kind),
       .help = "LiteRT's default delegate lacks fast kernels for 16-bit activations and for a few int8 "
               "operators. Time both models on the device. If speed matters more than an integer interface, "
               "--activations dynamic is as small and keeps to the fast kernels."}};
}

}  // namespace

Rule rule() {
  return {
      .id = "slower-than-float",
      .summary = "The quantized model is likely to run slower than the float one",
      .page = {.detects =
                   "For the target `litert`, a quantized file whose operators add up to more time than the "
                   "float model's, by the [costs](accuracy.md#costs) that were measured on an x86 core. "
                   "It is a note.",
               .hurts = "The file is smaller, but each inference takes longer.",
               .example =
                   "Convolutions with 16-bit activations; BATCH_MATMUL, SOFTMAX or HARD_SWISH in int8.",
               .remedy =
                   "Time both models on the device. Use `--activations dynamic`, or `--keep-float` for the "
                   "slow operators."},
      .checks = {Check{check}},
      .targets = {Target::litert},
  };
}

}  // namespace tqlint::slower_than_float_rule
