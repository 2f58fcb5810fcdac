#include <algorithm>
#include <map>

#include "base/text.h"
#include "lint/context.h"
#include "lint/engine.h"
#include "lint/rule.h"
#include "model/links.h"

namespace tqlint {
namespace {

/// Neighbouring operators of the prepared model that fall back to the same type.
struct Island {
  TensorType type = TensorType::FLOAT32;
  std::vector<Place> operators;
};

const Precision& precision_at(const Subject& subject, Place op) {
  return subject.layout.precisions[op.subgraph][op.index];
}

/// Whether a cast only turns a float input of the model into integers, or integers into a float output. Then
/// nothing is converted for its sake, and nothing is computed in float.
bool casts_at_float_port(const Subject& subject, Place place) {
  const Operator& op = subject.prepared.op(place);
  if (op.code != OpCode::CAST) {
    return false;
  }
  const Subgraph& graph = subject.prepared.subgraphs[place.subgraph];
  const Subgraph& draft = subject.layout.draft.subgraphs[place.subgraph];
  const auto stays_float = [&](int tensor, const std::vector<int>& ports, const std::vector<int>& drafted) {
    const auto port = std::ranges::find(ports, tensor);
    return port != ports.end() && draft.tensors[drafted[port - ports.begin()]].type == TensorType::FLOAT32;
  };
  const bool from_float = op.input(0) != absent && graph.tensors[op.input(0)].type == TensorType::FLOAT32;
  return from_float ? stays_float(op.input(0), graph.inputs, draft.inputs)
                    : !op.outputs.empty() && stays_float(op.outputs.front(), graph.outputs, draft.outputs);
}

bool is_stranded(const Subject& subject, Place place) {
  return precision_at(subject, place).reason == Precision::Reason::fallback &&
         !is_explained(subject, subject.prepared.op(place).origin) && !casts_at_float_port(subject, place);
}

void find_islands(const Subject& subject, int subgraph, std::vector<Island>& islands) {
  const Subgraph& graph = subject.prepared.subgraphs[subgraph];
  const Links links = links_of(graph);
  std::vector<int> island_of(graph.operators.size(), absent);
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    if (!is_stranded(subject, {subgraph, index})) {
      continue;
    }
    const TensorType type = precision_at(subject, {subgraph, index}).type;
    for (const int input : graph.operators[index].inputs) {
      const int producer = input == absent ? absent : links.producer[input];
      if (producer != absent && island_of[producer] != absent && islands[island_of[producer]].type == type) {
        island_of[index] = island_of[producer];
      }
    }
    if (island_of[index] == absent) {
      island_of[index] = static_cast<int>(islands.size());
      islands.push_back({type});
    }
    islands[island_of[index]].operators.push_back({subgraph, index});
  }
}

/// The island's operator names, each once.
std::vector<std::string> kinds_of(const Model& model, const Island& island) {
  std::vector<std::string> names;
  for (const Place place : island.operators) {
    const std::string name = printable(name_of(model.op(place)));
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

/// The values that cross the island's shore in one run, which is what it costs beyond its own arithmetic.
size_t values_converted(const Subject& subject, const Island& island) {
  const Model& model = subject.prepared;
  std::map<Place, int> uses;  // Bit 0: read here. Bit 1: written here.
  for (const Place place : island.operators) {
    for (const int input : model.op(place).inputs) {
      uses[{place.subgraph, input}] |= 1;
    }
    for (const int output : model.op(place).outputs) {
      uses[{place.subgraph, output}] |= 2;
    }
  }
  size_t total = 0;
  for (const auto& [place, use] : uses) {
    if (!place.exists() || use == 3) {
      continue;
    }
    const Tensor& tensor = model.tensor(place);
    if (tensor.type == TensorType::FLOAT32 && !tensor.is_constant()) {
      const std::optional<Shape> inferred =
          tensor.origin.exists() ? subject.shapes.shapes[tensor.origin] : std::nullopt;
      total += checked_element_count(inferred.value_or(tensor.shape)).value_or(0);
    }
  }
  return total;
}

std::string_view position_of(const Model& model, const Island& island) {
  const Subgraph& graph = model.subgraphs[island.operators.front().subgraph];
  const auto touches = [](const std::vector<int>& operands, const std::vector<int>& ports) {
    return std::ranges::find_first_of(operands, ports) != operands.end();
  };
  if (touches(model.op(island.operators.front()).inputs, graph.inputs)) {
    return "at the start";
  }
  return touches(model.op(island.operators.back()).outputs, graph.outputs) ? "at the end" : "in the middle";
}

/// How to spell an operator with ones that do quantize.
std::string_view rewrite_of(OpCode code) {
  switch (code) {
    case OpCode::SQUARE:
      return "Write SQUARE as x * x. ";
    case OpCode::NEG:
      return "Write NEG as x * -1. ";
    case OpCode::ADD_N:
      return "Write ADD_N as a chain of additions. ";
    case OpCode::POW:
      return "Write a small whole power as a product, such as x * x * x. ";
    case OpCode::CAST:
      return "Give the model's input or output the type that is cast to, or keep that end in float with "
             "--input-type float32 or --output-type float32. ";
    default:
      return "";
  }
}

Finding finding_for(const Subject& subject, const std::vector<Island>& alike) {
  const Model& model = subject.prepared;
  const Island& first = alike.front();
  const Place op = first.operators.front();
  const bool is_float = first.type == TensorType::FLOAT32;
  const bool is_allowed = !is_float || subject.recipe.allow_float;

  Finding finding{.severity = is_allowed ? Severity::note : Severity::error,
                  .location = {.op = model.op(op).origin}};
  size_t converted = 0;
  for (const Island& island : alike) {
    converted += values_converted(subject, island);
    for (const Place place : island.operators) {
      finding.covers.push_back(model.op(place).origin);
    }
  }
  const std::string extent =
      alike.size() > 1
          ? fmt::format("{} {} islands", alike.size(), name_of(first.type))
          : fmt::format("a {} island {} of the graph", name_of(first.type), position_of(model, first));
  finding.message = fmt::format(
      "{} of {} cannot be {}: {}. That {} {}, of {}, with {} converted in and out on every run",
      printable(name_of(model.op(op))), quoted_layer(model, op), name_of(subject.recipe.activations),
      precision_at(subject, op).obstacle, is_allowed ? "leaves" : "would leave", extent,
      listed(kinds_of(model, first)), counted(converted, "value"));
  finding.help = std::string(rewrite_of(model.op(op).code));
  if (alike.size() == 1 && position_of(model, first) != "in the middle") {
    finding.help += "Work at either end of a model can move into the application. ";
  }
  finding.help +=
      is_allowed ? "All round it is quantized, but integer-only hardware cannot run the island itself."
                 : "If the target has floating point, pass --allow float: the island stays float and all "
                   "round it is quantized.";
  if (!is_allowed) {
    finding.explains = {
        fmt::format("Quantization not yet supported for op: '{}'.", name_of(model.op(op).code))};
  }
  return finding;
}

std::vector<Finding> check(const Subject& subject) {
  std::vector<Island> islands;
  for (int subgraph = 0; subgraph < std::ssize(subject.layout.precisions); ++subgraph) {
    find_islands(subject, subgraph, islands);
  }
  // Islands of the same operators have one cause, such as one activation function in every block.
  std::vector<std::vector<Island>> causes;
  for (const Island& island : islands) {
    const auto same = std::ranges::find_if(causes, [&](const std::vector<Island>& alike) {
      return alike.front().type == island.type &&
             kinds_of(subject.prepared, alike.front()) == kinds_of(subject.prepared, island);
    });
    (same == causes.end() ? causes.emplace_back() : *same).push_back(island);
  }
  std::vector<Finding> findings;
  findings.reserve(causes.size());
  for (const std::vector<Island>& alike : causes) {
    findings.push_back(finding_for(subject, alike));
  }
  return findings;
}

}  // namespace

Rule op_not_quantizable_rule() {
  return {
      .id = "op-not-quantizable",
      .summary = "An operator has no integer form",
      .stage = Stage::target,
      .page =
          {.detects =
               "Operators that cannot take the activations' type on the runtime that `--runtime-version` "
               "names, grouped into islands. It is an error, or a note if `--allow` permits the fallback.",
           .hurts =
               "TensorFlow leaves such an operator in float without a word, even when asked for int8 only. "
               "Integer-only hardware cannot run it, and elsewhere each value is converted in and out.",
           .example = "`tf.pow(x, 3)` in a hand-written GELU.",
           .remedy =
               "Spell it with operators that quantize, move it out of the model, or pass `--allow float`."},
      .messages = {"Quantization not yet supported for op: 'DIV'."},
      .check = check,
  };
}

}  // namespace tqlint
