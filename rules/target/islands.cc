#include "rules/target/islands.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/links.h"
#include "model/origins.h"
#include "ops/table.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "target/device_types.h"
#include "target/operation.h"

namespace tqlint {
namespace {

const Precision& precision_at(const Prepared& stage, Place op) {
  return stage.deployed->layout->precisions[op.subgraph][op.index];
}

/// Whether a cast only turns a float input of the model into integers, or integers into a float output. Then
/// nothing is converted for its sake, and nothing is computed in float.
bool casts_at_float_port(const Prepared& stage, Place place) {
  const Operator& op = stage.prepared.op(place);
  if (op.code != OpCode::CAST) {
    return false;
  }
  const Subgraph& graph = stage.prepared.subgraphs[place.subgraph];
  const Subgraph& draft = stage.deployed->layout->draft.subgraphs[place.subgraph];
  const auto stays_float = [&](int tensor, const std::vector<int>& ports, const std::vector<int>& drafted) {
    const auto port = std::ranges::find(ports, tensor);
    return port != ports.end() && draft.tensors[drafted[port - ports.begin()]].type == TensorType::FLOAT32;
  };
  const bool from_float = op.input(0) != absent && graph.tensors[op.input(0)].type == TensorType::FLOAT32;
  return from_float ? stays_float(op.input(0), graph.inputs, draft.inputs)
                    : !op.outputs.empty() && stays_float(op.outputs.front(), graph.outputs, draft.outputs);
}

/// A custom operator has no form but its author's, which is the matter of custom-op and flex-op.
bool is_stranded(const Prepared& stage, Place place) {
  const Operator& op = stage.prepared.op(place);
  return precision_at(stage, place).reason == Precision::Reason::fallback && op.code != OpCode::CUSTOM &&
         !casts_at_float_port(stage, place);
}

void add_islands(const Prepared& stage, int subgraph, const std::function<bool(Place)>& belongs,
                 Islands& islands) {
  const Subgraph& graph = stage.prepared.subgraphs[subgraph];
  const Links links = links_of(graph);
  std::vector<int> island_of(graph.operators.size(), absent);
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    if (!is_stranded(stage, {subgraph, index}) || !belongs({subgraph, index})) {
      continue;
    }
    const TensorType type = precision_at(stage, {subgraph, index}).scheme.activations;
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

/// The values that cross the island's shore in one run, which is what it costs beyond its own arithmetic.
size_t values_converted(const Prepared& stage, const Island& island) {
  const Model& model = stage.prepared;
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
          tensor.origin.exists() ? stage.shapes.shapes[tensor.origin] : std::nullopt;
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

/// "a float32 island in the middle of the graph (POW and NEG)".
std::string extent_of(const Model& model, const Islands& alike) {
  const Island& first = alike.front();
  const std::string type = name_of(first.type);
  std::string text = alike.size() > 1
                         ? fmt::format("{} {} islands", alike.size(), type)
                         : fmt::format("{} {} island {} of the graph", type.starts_with('i') ? "an" : "a",
                                       type, position_of(model, first));
  const std::vector<std::string> kinds = kinds_of(model, first.operators);
  return kinds.size() > 1 ? fmt::format("{} ({})", text, listed(kinds)) : text;
}

/// The operators of the user's file that have no integer form and may not be float, or stop TFLite Micro.
std::vector<Place> failing_operators(const Prepared& stage) {
  std::vector<Place> failing;
  for (const Place op : operator_places(stage.prepared)) {
    if (is_stranded(stage, op) && precision_at(stage, op).scheme == float_scheme &&
        !stage.config.allows(Allowance::float32)) {
      failing.push_back(stage.prepared.op(op).origin);
    }
  }
  for (const Place place : operators_for_micro(stage)) {
    const Model& model = stage.deployed->fit->model;
    if (model.op(place).origin.exists() && micro_gap(model.subgraphs[place.subgraph], model.op(place))) {
      failing.push_back(model.op(place).origin);
    }
  }
  return failing;
}

}  // namespace

std::vector<Islands> find_islands(const Prepared& stage, const std::function<bool(Place)>& belongs) {
  Islands islands;
  for (int subgraph = 0; subgraph < std::ssize(stage.prepared.subgraphs); ++subgraph) {
    add_islands(stage, subgraph, belongs, islands);
  }
  std::vector<Islands> causes;
  for (const Island& island : islands) {
    const auto same = std::ranges::find_if(causes, [&](const Islands& alike) {
      return alike.front().type == island.type &&
             kinds_of(stage.prepared, alike.front().operators) == kinds_of(stage.prepared, island.operators);
    });
    (same == causes.end() ? causes.emplace_back() : *same).push_back(island);
  }
  return causes;
}

std::function<bool(Place)> lacks_only_int16(const Prepared& stage) {
  if (stage.config.scheme.activations != TensorType::INT16) {
    return [](Place) { return false; };
  }
  Config narrow = stage.config;
  narrow.scheme.activations = TensorType::INT8;
  return [&stage, precisions = choose_precisions(stage.prepared, narrow)](Place op) {
    const Precision& in_int8 = precisions[op.subgraph][op.index];
    return in_int8.reason == Precision::Reason::as_asked &&
           precision_at(stage, op).reason == Precision::Reason::fallback;
  };
}

Finding island_finding(const Prepared& stage, const Islands& alike, std::string advice) {
  const Model& model = stage.prepared;
  const Island& first = alike.front();
  const Place op = first.operators.front();
  const bool is_allowed = first.type != TensorType::FLOAT32 || stage.config.allows(Allowance::float32);

  Finding finding{
      .severity = is_allowed ? Severity::note : Severity::error,
      .help = std::move(advice),
      .location = {.op = model.op(op).origin},
      .superseded_by = {
          error_at_its_operators, {"training-ops"}, {"op-version", SameCause::Scope::its_operator}}};
  size_t converted = 0;
  for (const Island& island : alike) {
    converted += values_converted(stage, island);
    for (const Place place : island.operators) {
      finding.covers.push_back(model.op(place).origin);
    }
  }
  const std::string culprit = operator_text(model, op);
  const std::string wanted = name_of(stage.config.scheme.activations);
  const std::string& obstacle = precision_at(stage, op).cause.text;
  const std::string cost = fmt::format("{}, with {} to convert on every run", extent_of(model, alike),
                                       counted(converted, "value"));
  finding.message = is_allowed
                        ? fmt::format("{} will run in {}, not {}", culprit, name_of(first.type), wanted)
                        : fmt::format("{} cannot be quantized to {}, because {}", culprit, wanted, obstacle);
  finding.detail =
      is_allowed ? fmt::format(": {}. That leaves {}", obstacle, cost) : ". That would leave " + cost;
  const QuantizationTraits traits = definition_of(model.op(op)).quantization.refined_for(model.op(op));
  const Release since =
      stage.config.scheme.activations == TensorType::INT16 ? traits.int16_since : traits.int8_since;
  if (precision_at(stage, op).cause.needed_runtime == since) {
    finding.help +=
        fmt::format("If all your devices have that runtime, pass --runtime-version {}. ", to_string(since));
  }
  if (!is_allowed) {
    finding.help += "If the target has floating point, pass --allow float to quantize all the other layers.";
  } else if (first.type == TensorType::FLOAT32) {
    finding.help += "The rest is quantized, but integer-only hardware cannot run the island.";
  } else {
    finding.help += "The rest is int8, but hardware that takes only 8 bits cannot run the island.";
  }
  return finding;
}

std::vector<Finding> wrong_kernels(const Prepared& stage, TensorType type) {
  const Model& model = stage.deployed->model;
  const auto obstacle_to = [&](const Subgraph& graph, const Operator& op) {
    return Operation(graph, op).output().type == type ? litert_obstacle(stage.config.device, type, graph, op)
                                                      : std::nullopt;
  };
  const std::vector<Place> wrong = operators_where(
      model, [&](const Subgraph& graph, const Operator& op) { return obstacle_to(graph, op).has_value(); });
  if (wrong.empty()) {
    return {};
  }
  const Operator& op = model.op(wrong.front());
  return {{.message = fmt::format("{}{} gives wrong results, because {}", operator_text(model, wrong.front()),
                                  and_more(wrong.size(), "operator"),
                                  obstacle_to(model.subgraphs[wrong.front().subgraph], op).value_or("")),
           .help = fmt::format("Quantize the float model with tqlint --activations {} --allow float.",
                               name_of(type)),
           .location = {.op = op.origin},
           .covers = origins_of(model, wrong)}};
}

void advise_extraction(const Prepared& stage, std::vector<Finding>& findings) {
  if (findings.empty() || !stage.deployed->layout) {
    return;
  }
  std::string for_all;
  for (std::vector<Place> all : {failing_operators(stage), std::vector<Place>()}) {
    for (const Finding& finding : findings) {
      all.insert(all.end(), finding.covers.begin(), finding.covers.end());
    }
    for_all = for_all.empty() ? extraction_advice(stage.model, stage.prepared, all) : for_all;
  }
  if (for_all.empty()) {
    advise_extraction_of_each(stage.model, stage.prepared, findings);
    return;
  }
  for (Finding& finding : findings) {
    finding.help +=
        &finding == findings.data()
            ? for_all
            : "\nThe --inputs or --outputs in this rule's first finding remove this operator too.";
  }
}

}  // namespace tqlint
