#include "target/micro/arena.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/support/operators.h"

namespace tqlint::arena_rule {
namespace {

/// One of the things that fill an arena.
struct Part {
  size_t bytes = 0;
  std::string name;
  std::string detail;  ///< What follows its size, if it is the largest.
  std::string_view help;
  Place origin;
};

Part tensors_part(const Model& model, const Arena& arena, const ArenaUse& use) {
  Part part{.bytes = use.tensor_bytes,
            .name = "the activations at the peak",
            .help =
                "Lower the resolution or the width of the layers there. If one of those tensors is not int8, "
                "use an int8 interface and keep no layer in a wider type."};
  if (!arena.peak.exists()) {
    return part;
  }
  const Operator& op = model.op(arena.peak);
  std::vector<std::string> texts;
  for (const Place place : use.at_peak) {
    const Tensor& tensor = model.tensor(place);
    const bool is_operand =
        place.subgraph == arena.peak.subgraph &&
        std::ranges::count(op.inputs, place.index) + std::ranges::count(op.outputs, place.index) > 0;
    texts.push_back(
        fmt::format("{} {}{}", to_string(tensor.shape), name_of(tensor.type),
                    is_operand ? "" : fmt::format(" ('{}', kept for later)", printable(tensor.name))));
  }
  if (use.scratch_bytes > 0) {
    const bool is_most = 2 * use.scratch_bytes > use.tensor_bytes;
    texts.insert(is_most ? texts.begin() : texts.end(), counted(use.scratch_bytes, "byte") + " of scratch");
  }
  part.detail = fmt::format(", at {}: {}", operator_text(model, arena.peak), listed_briefly(texts));
  part.origin = op.origin;
  return part;
}

Part records_part(const Model& model, size_t bytes) {
  return {.bytes = bytes,
          .name = fmt::format("the interpreter's records of {} and {}",
                              counted(operator_places(model).size(), "operator"),
                              counted(tensor_places(model).size(), "tensor")),
          .help =
              "Use fewer operators, for example by unrolling fewer steps; smaller layers save little. These "
              "records are smaller on a 32-bit board, so check arena_used_bytes() there."};
}

Part kept_part(const Model& model, const ArenaUse& use) {
  Part part{.bytes = use.kept_bytes,
            .name = "the multipliers, tables and copies that kernels keep",
            .help =
                "Use fewer channels, or a dense layer in place of a BATCH_MATMUL with a constant. A layer "
                "keeps 8 bytes for each per-channel scale, and a BATCH_MATMUL keeps a transposed copy of its "
                "second operand unless adj_y is set."};
  if (use.keeper.exists()) {
    part.detail = ", most of all for " + operator_text(model, use.keeper);
    part.origin = model.op(use.keeper).origin;
  }
  return part;
}

/// Largest first.
std::array<Part, 4> parts_of(const Model& model, const Arena& arena) {
  const ArenaUse use = arena_use(model);
  std::array parts{
      tensors_part(model, arena, use),
      records_part(model, arena.bytes - use.tensor_bytes - use.kept_bytes - use.variable_bytes),
      kept_part(model, use),
      Part{.bytes = use.variable_bytes, .name = "the variables", .help = "Keep less state between calls."}};
  std::ranges::stable_sort(parts, std::greater(), &Part::bytes);
  return parts;
}

std::string_view lacks_arena(const Finished& stage) {
  if (!stage.config.device.max_arena_bytes) {
    return "there is no --max-arena";
  }
  return stage.figures.target && stage.figures.target->arena_bytes
             ? ""
             : "the arena can be computed only for a .tflite file on --target micro, and not with a custom "
               "operator, a memory plan of its own or impossible shapes; read arena_used_bytes() on the "
               "board";
}

std::vector<Finding> check(const Finished& stage) {
  if (!lacks_arena(stage).empty()) {
    return {};
  }
  const std::optional<size_t> limit = stage.config.device.max_arena_bytes;
  const Fit& fit = *stage.prepared->deployed->fit;
  const size_t needed = fit.arena->bytes;
  if (needed <= *limit) {
    return {};
  }
  const auto [largest, second, third, last] = parts_of(fit.model, *fit.arena);
  return {{.message = fmt::format("TFLite Micro needs an arena of {}, and --max-arena allows {}",
                                  counted(needed, "byte"), counted(*limit, "byte")),
           .detail = fmt::format(". Of that, {} take {}{}. Next come {}, with {}", largest.name,
                                 counted(largest.bytes, "byte"), largest.detail, second.name,
                                 counted(second.bytes, "byte")),
           .help = std::string(largest.help),
           .explains = {"Failed to resize buffer."},
           .location = {.op = largest.origin},
           .limits = {{"max-arena", *limit}}}};
}

}  // namespace

Rule rule() {
  return {
      .id = "arena",
      .summary = "TFLite Micro's tensor arena is too small",
      .page =
          {.detects = "A model that needs a larger arena than `--max-arena`. The arena must hold all the "
                      "activations that are alive at one time, with the kernels' scratch space and the "
                      "interpreter's own records. The finding names the two that take most.",
           .hurts = "`AllocateTensors` fails. The size follows from the largest layers, or from the number "
                    "of operators, and not from the size of the file. The bytes reported as missing cover "
                    "only the one allocation that failed.",
           .example = "A 96x96x3 float input takes 110 kB by itself, four times what it takes in int8.",
           .remedy =
               "Give the arena the size that the report states. To need less, lower the resolution of the "
               "early layers, use an int8 interface, and leave no layer in float. Declare it `alignas(16)`."},
      .messages =
          {"Failed to resize buffer. Requested: 58000, available 1944, missing: 56056",
           "Failed to allocate tail|temp|head memory.",
           "Failed to allocate memory. Requested: 100, available 50, missing: 50", "Arena size is too small",
           "Failed to allocate memory for <name> bytes required",
           "Failed to allocate memory for node_and_registrations.",
           "Failed to allocate memory for persistent TfLiteTensor",
           "Failed to allocate variable tensor of size", "Failed to allocate TFLite arena",
           "Too many buffers (max is 100)",
           "Allocation failed: Size of feature maps ... Vela|Ethos|SRAM|arena",
           "Failed to allocate tensors. Memory used 100, limit 50",
           "SRAM target for arena memory area exceeded.",
           "region `<name>' overflowed by 100 bytes ... RAM|dram0|bss|SRAM ... tensor|arena|tflite|micro",
           "Couldn't allocate memory of 100 bytes ... tensor|arena|tflite|micro",
           "bytes lost due to alignment.",
           "section `<name>bss' will not fit in region ... tensor|arena|tflite|micro",
           "Needed 627488 but only 203072 was available."},
      .general_messages = {"Failed starting model allocation.", "AllocateTensors() failed ... arena",
                           "AllocateTensors failed", "Unable to allocate ... AllocateTensors() failed"},
      .command = {"MODEL.tflite", {{"target", "micro"}, {"max-arena", "256k"}}},
      .checks = {Check{check, lacks_arena}},
  };
}

}  // namespace tqlint::arena_rule
