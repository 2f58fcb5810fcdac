#include "options/conflicts.h"

#include "base/error.h"
#include "board/c_array.h"
#include "target/targets.h"

namespace tqlint {
namespace {

void refuse_captures(const Settings& settings) {
  if (!settings.captured_inputs.empty() || !settings.captured_outputs.empty()) {
    fail(
        "a capture is held against the file that the device ran: tqlint compare FLOAT QUANTIZED --data PATH");
  }
}

void check_reshaping(const Settings& settings) {
  if (settings.extracts_subgraph() && (settings.split_outputs || settings.move_normalization)) {
    fail(
        "--split-outputs and --move-normalization do not go with --inputs or --outputs; write the subgraph "
        "with tqlint fix, "
        "and give them that");
  }
  if (settings.move_normalization && (!settings.fix || settings.data.empty())) {
    fail("--move-normalization changes the model by its samples, so it needs --fix and --data PATH");
  }
}

void check_for_checking(const Settings& settings) {
  const bool has_samples = settings.has_samples();
  refuse_captures(settings);
  check_reshaping(settings);
  if (settings.config.scheme.is_dynamic() && settings.per_tensor > Granularity::per_channel) {
    fail(
        "--per-tensor does not go with --activations dynamic, several of whose kernels need a scale for each "
        "channel");
  }
  if (!has_samples && !settings.save_self_test.empty()) {
    fail("--save-self-test needs samples: pass --data PATH. For a quantized file, use tqlint compare");
  }
  if (!has_samples && (settings.budget.min_sqnr_db || settings.budget.max_drop_points)) {
    fail("a budget needs samples to measure on: pass --data PATH");
  }
  if (!has_samples && !settings.save_samples.empty()) {
    fail("--save-samples needs samples: pass --data PATH");
  }
  if (!settings.fix && (settings.split_outputs || !settings.input_shapes.empty())) {
    fail("--split-outputs and --input-shape change the model, so they need --fix");
  }
  if (settings.data.empty() && (settings.split_outputs || !settings.save_configuration.empty())) {
    fail("--split-outputs and --save-config need calibration samples: pass --data PATH");
  }
  if (settings.config.device.max_arena_bytes && !traits_of(settings.config.device).has_arena) {
    fail("--max-arena is about TFLite Micro's arena, so it needs --target micro");
  }
}

void check_for_fixing(const Settings& settings) {
  refuse_captures(settings);
  check_reshaping(settings);
  if (settings.data.empty() && settings.split_outputs) {
    fail("--split-outputs needs samples: pass --data PATH");
  }
}

void check_for_comparing(const Settings& settings) {
  if (settings.data.empty() == settings.evaluation.empty()) {
    fail("compare measures on one set of samples: pass --data PATH");
  }
}

}  // namespace

void check_conflicts(Task task, const GivenOptions& options, const Settings& settings) {
  for (const GivenOption& given : options) {
    if (given.text && !given.option->applies_to(task)) {
      fail("{}, so it takes no {}",
           task == Task::fix ? "fix writes a float model" : "compare quantizes nothing",
           flag_of(*given.option));
    }
  }
  switch (task) {
    case Task::check:
      check_for_checking(settings);
      break;
    case Task::fix:
      check_for_fixing(settings);
      break;
    case Task::compare:
      check_for_comparing(settings);
      break;
  }
}

void check_conflicts_without_ranges(const Settings& settings, bool is_quantized) {
  const bool only_embeds = is_quantized && is_c_array(settings.output);
  const bool asks_for_file =
      settings.needs_model || !settings.save_ranges.empty() || (!settings.output.empty() && !only_embeds);
  if (is_quantized && (asks_for_file || !settings.evaluation.empty())) {
    fail(
        "the model is already quantized; start from its float model, or measure it with tqlint compare FLOAT "
        "QUANTIZED --data PATH");
  }
  if (!settings.save_ranges.empty()) {
    fail("--save-ranges needs calibration samples: pass --data PATH");
  }
  if (asks_for_file) {
    fail("quantizing needs calibration samples: pass {}", settings.needs_model ? "data" : "--data PATH");
  }
  if (!settings.evaluation.empty()) {
    fail("--eval measures a quantized model, which needs calibration samples: pass --data PATH too");
  }
  if (!settings.save_head.empty() || !settings.save_tail.empty()) {
    fail("--save-head and --save-tail go with a model that is written: pass --data PATH, or use tqlint fix");
  }
}

}  // namespace tqlint
