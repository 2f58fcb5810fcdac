// The rules cmsis-nn and esp-nn, which report the rows of one table.

#include <algorithm>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "target/fit.h"
#include "target/limit.h"
#include "target/micro/traps.h"

namespace tqlint::cmsis_nn_rule {
namespace {

struct TrapUse {
  const Trap* trap;
  std::vector<Place> operators;
};

std::vector<TrapUse> trapped_operators(const Prepared& stage, std::string_view rule) {
  std::vector<TrapUse> causes;
  for (const Place op : operators_for_micro(stage)) {
    for (const Trap* trap : traps_at(stage.deployed->fit->model, op, stage.config.device.target)) {
      if (rule_for(trap->kernels) == rule) {
        const auto same = std::ranges::find(causes, trap, &TrapUse::trap);
        (same == causes.end() ? causes.emplace_back(TrapUse{trap}) : *same).operators.push_back(op);
      }
    }
  }
  return causes;
}

/// Most of Micro's boards have CMSIS-NN.
Severity severity_of(Kernels kernels, Target target) {
  return kernels == Kernels::cmsis_nn || traits_of(target).has_helium ? Severity::error : Severity::warning;
}

std::string help_for(const Prepared& stage, const TrapUse& cause) {
  const Trap& trap = *cause.trap;
  if (trap.workaround == Workaround::none) {
    return std::string(trap.advice);
  }
  if (!stage.deployed->layout) {
    return fmt::format(
        "{} Or quantize the float model with tqlint --target {}, which looks for a form that works.",
        trap.advice, traits_of(stage.config.device).name);
  }
  if (!has_open_size({stage.deployed->fit->model, cause.operators.front()}).empty()) {
    return "Pass --fix and --input-shape to fix the dynamic sizes, so that tqlint can rewrite it in a form "
           "that works.";
  }
  return std::string(trap.advice);
}

std::vector<Finding> findings_of(const Prepared& stage, std::string_view rule) {
  std::vector<Finding> findings;
  for (const TrapUse& cause : trapped_operators(stage, rule)) {
    const Trap& trap = *cause.trap;
    Finding finding{.severity = severity_of(trap.kernels, stage.config.device.target),
                    .message = fmt::format("{}{} will not work with {}, because {}",
                                           operator_text(stage.deployed->fit->model, cause.operators.front()),
                                           and_more(cause.operators.size(), "operator"),
                                           name_of(trap.kernels), trap.condition),
                    .detail = fmt::format(". The kernel {}", trap.effect),
                    .help = help_for(stage, cause),
                    .other_ways = {fmt::format("If the board does not use {}, pass --ignore {}.",
                                               name_of(trap.kernels), rule)},
                    .superseded_by = {error_at_its_operators}};
    point_at(stage, cause.operators, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

/// A limit that the reference kernels miss too is left to the rule `arena`.
std::optional<Finding> lacking_scratch(const Finished& stage, std::string_view rule) {
  const std::optional<size_t> limit = stage.config.device.max_arena_bytes;
  if (!limit || !stage.figures.target || stage.figures.target->arena_bytes > limit) {
    return std::nullopt;
  }
  std::vector<std::string> needs;
  std::string_view kernels;
  for (const KernelArena& arena : stage.figures.target->kernel_arenas) {
    if (rule_for(arena.kernels) == rule && arena.bytes > *limit) {
      needs.push_back(fmt::format("{} for {}", counted(arena.bytes, "byte"), arena.name));
      kernels = name_of(arena.kernels);
    }
  }
  if (needs.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("--max-arena allows {}, which is enough for the reference kernels",
                             counted(*limit, "byte")),
      .detail = fmt::format(". With the scratch buffers of optimized ones, the arena takes up to {}",
                            listed(needs)),
      .help = "Give such a board that much, or lower the resolution or the width of the largest layers.",
      .other_ways = {fmt::format("If the board does not use {}, pass --ignore {}.", kernels, rule)}};
}

std::vector<Finding> check_kernels(const Finished& stage, std::string_view rule) {
  std::vector<Finding> findings =
      stage.prepared ? findings_of(*stage.prepared, rule) : std::vector<Finding>();
  if (std::optional<Finding> finding = lacking_scratch(stage, rule)) {
    findings.push_back(std::move(*finding));
  }
  return findings;
}

std::vector<Finding> check_cmsis_nn(const Finished& stage) {
  return check_kernels(stage, "cmsis-nn");
}

std::vector<Finding> check_esp_nn(const Finished& stage) {
  return check_kernels(stage, "esp-nn");
}

}  // namespace

// Both run at the gate, where the fit is that of the file itself: a search may change types, and some traps
// depend on the ranges.

Rule rule() {
  return {
      .id = "cmsis-nn",
      .summary = "CMSIS-NN, which Cortex-M boards use, aborts on an operator or computes it wrongly",
      .page = {.detects =
                   "With `--target micro`, an operator that works with TFLite Micro's reference kernels but "
                   "not with its CMSIS-NN kernels. With `--target ethos-u`, such an operator that stays on "
                   "the CPU. When tqlint quantizes, it rewrites most of them in an equivalent form, and this "
                   "rule reports the rest. A fault that affects only cores with Helium, such as the "
                   "Cortex-M55 and M85, is a warning unless the target is an Ethos-U. A `--max-arena` that "
                   "leaves no room for its scratch buffers is a warning too.",
               .hurts =
                   "The model is right on a desktop, where Micro has the reference kernels. On the board "
                   "it halts, or gives wrong answers with no error.",
               .example = "A 4x4 transposed convolution with a stride of 2 and at most 16 input channels, "
                          "whose rows come out shifted.",
               .remedy = "Quantize the float model with tqlint for that target, or change the layer as the "
                         "finding says. `--ignore cmsis-nn` also keeps tqlint from rewriting anything for "
                         "these kernels."},
      .checks = {Check{check_cmsis_nn}},
      .targets = targets_with(&TargetTraits::runs_micro),
  };
}

}  // namespace tqlint::cmsis_nn_rule

namespace tqlint::esp_nn_rule {

Rule rule() {
  using namespace cmsis_nn_rule;
  return {
      .id = "esp-nn",
      .summary = "ESP-NN, which ESP32 boards use, aborts on an operator or computes it wrongly",
      .page = {.detects =
                   "With `--target micro`, an operator that works with TFLite Micro's reference kernels but "
                   "not with those of Espressif's port. When tqlint quantizes, it rewrites most of them in "
                   "an equivalent form, and this rule reports the rest as warnings. A `--max-arena` that "
                   "leaves no room for its scratch buffers is a warning too.",
               .hurts =
                   "The model is right on a desktop. On an ESP32 it halts, overwrites other parts of the "
                   "arena, or gives wrong answers with no error.",
               .example = "A softmax on `[1,1,1,1000]`, for which the kernel asks for 4 bytes of scratch and "
                          "fills 4,000.",
               .remedy =
                   "Quantize the float model with tqlint for that target, or change the layer as the "
                   "finding says. `--ignore esp-nn` also keeps tqlint from rewriting anything for these "
                   "kernels."},
      .checks = {Check{check_esp_nn}},
      .targets = targets_with(&TargetTraits::has_esp_nn),
  };
}

}  // namespace tqlint::esp_nn_rule
