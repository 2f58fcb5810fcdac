#include "base/text.h"
#include "lint/rule.h"
#include "rules/support/operators.h"
#include "target/fit.h"

namespace tqlint {
namespace {

/// "which takes [1,96,96,3] float32 and gives [1,48,48,8] int8".
std::string traffic_of(const Model& model, Place place) {
  const auto text_of = [&](const std::vector<int>& tensors) {
    std::vector<std::string> texts;
    for (const int index : tensors) {
      if (index != absent && !model.tensor({place.subgraph, index}).is_constant()) {
        const Tensor& tensor = model.tensor({place.subgraph, index});
        texts.push_back(fmt::format("{} {}", to_string(tensor.shape), name_of(tensor.type)));
      }
    }
    return texts.empty() ? "nothing" : listed_briefly(texts);
  };
  return fmt::format("which takes {} and gives {}", text_of(model.op(place).inputs),
                     text_of(model.op(place).outputs));
}

std::string_view lacks_arena(const Subject& subject) {
  if (!subject.recipe.device.max_arena_bytes) {
    return "there is no --max-arena";
  }
  return subject.fit && subject.fit->arena
             ? ""
             : "the arena can be told only for a .tflite file on --target micro, and not with a custom "
               "operator, a "
               "memory plan of its own or impossible shapes; read arena_used_bytes() on the board";
}

std::vector<Finding> check(const Subject& subject) {
  if (!lacks_arena(subject).empty()) {
    return {};
  }
  const std::optional<size_t> limit = subject.recipe.device.max_arena_bytes;
  const Model& model = subject.fit->model;
  const std::optional<Arena>& arena = subject.fit->arena;
  if (arena->bytes <= *limit) {
    return {};
  }
  Finding finding{.message = fmt::format("TFLite Micro needs an arena of {}, and --max-arena allows {}",
                                         counted(arena->bytes, "byte"), counted(*limit, "byte")),
                  .help =
                      "Lower the resolution or the width of the layers there, use an int8 interface, and "
                      "leave no layer in float.",
                  .explains = {"Failed to resize buffer."},
                  .limits = {{"max-arena", *limit}}};
  if (arena->peak.exists()) {
    finding.message += fmt::format(". The peak is at {}, {}", operator_text(model, arena->peak),
                                   traffic_of(model, arena->peak));
    finding.location.op = model.op(arena->peak).origin;
  }
  return {finding};
}

}  // namespace

Rule arena_rule() {
  return {
      .id = "arena",
      .summary = "TFLite Micro's tensor arena is too small",
      .stage = Stage::gate,  // By then the fit is that of the file itself, if there is one.
      .page = {.detects = "A model that needs a larger arena than `--max-arena`. The arena must hold all the "
                          "activations that are alive at one time, with the kernels' scratch space and the "
                          "interpreter's own records.",
               .hurts =
                   "`AllocateTensors` fails. The size follows from the largest layers and not from the size "
                   "of the file. The bytes reported as missing cover only the one allocation that failed.",
               .example = "A 96x96x3 float input takes 110 kB by itself, four times what it takes in int8.",
               .remedy =
                   "Give the arena the size that the report states. To need less, lower the "
                   "resolution of the early layers, use an int8 interface, and leave no layer in float."},
      .messages = {"Failed to resize buffer. Requested: N, available N, missing: N",
                   "Failed to allocate tail memory.", "Failed to allocate temp memory.",
                   "Arena size is too small for all buffers."},
      .command = "tqlint MODEL.tflite --target micro --max-arena 256k",
      .lacks = lacks_arena,
      .check = check,
  };
}

}  // namespace tqlint
