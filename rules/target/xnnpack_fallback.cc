#include <algorithm>
#include <set>

#include "base/text.h"
#include "lint/rule.h"
#include "model/links.h"
#include "ops/table.h"
#include "rules/support/operators.h"
#include "target/litert_ranks.h"
#include "target/recent_release.h"
#include "target/xnnpack.h"

namespace tqlint::xnnpack_fallback_rule {
namespace {

// Nearly every classifier hands back its last softmax, which costs nothing. So what is handed back must read
// this many values and this share of all that are read, unless it has weights or only its scales are at
// fault.
constexpr double least_values = 4096;
constexpr double least_share = 0.1;

constexpr size_t most_listed = 6;

/// Operators of one kind that are handed back for one reason.
struct Group {
  std::vector<Place> operators;
  Declined declined;  ///< Of the first.
  double values = 0;
  bool is_notable = false;
};

double values_read(const Subgraph& graph, const Operator& op) {
  double values = 0;
  for (const int input : op.inputs) {
    if (input != absent && !graph.tensors[input].is_constant()) {
      values += static_cast<double>(checked_element_count(graph.tensors[input].shape).value_or(0));
    }
  }
  return values;
}

/// Control flow and variables compute nothing themselves.
bool only_passes_on(const Operator& op) {
  return definition_of(op).quantization.form == IntegerForm::passes_on || !called_subgraphs(op).empty();
}

/// The notable ones first, and then those that read the most.
std::vector<Group> groups_in(const Model& model, Scales scales) {
  std::vector<Group> groups;
  for (const Place place : operator_places(model)) {
    const Subgraph& graph = model.subgraphs[place.subgraph];
    const Operator& op = model.op(place);
    const std::optional<Declined> declined = xnnpack_declines(graph, op, scales);
    // One with too many dimensions is not handed back, but stops the interpreter: see rank-batch.
    if (!declined || only_passes_on(op) || op.code == OpCode::CUSTOM ||
        broken_rank_limit({graph, op}, recent_release)) {
      continue;
    }
    auto group = std::ranges::find_if(groups, [&](const Group& known) {
      const bool are_for_scales = known.declined.is_for_scales && declined->is_for_scales;
      return model.op(known.operators.front()).code == op.code &&
             (are_for_scales || known.declined.reason == declined->reason);
    });
    if (group == groups.end()) {
      const bool has_weights = !definition_of(op).quantization.refined_for(op).weights.empty();
      group =
          groups.insert(group, {.declined = *declined, .is_notable = has_weights || declined->is_for_scales});
    }
    group->operators.push_back(place);
    group->values += values_read(graph, op);
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return std::pair(group.is_notable, group.values); });
  return groups;
}

std::string line_for(const Model& model, const Group& group) {
  return fmt::format("  {}{}: {}\n", operator_text(model, group.operators.front()),
                     and_more(group.operators.size(), "layer"), group.declined.reason);
}

std::vector<Finding> check_model(const Prepared& stage, Scales scales) {
  const Model& model = stage.deployed->model;
  const std::vector<Group> groups = groups_in(model, scales);
  double all_values = 0;
  for (const Place place : operator_places(model)) {
    all_values += values_read(model.subgraphs[place.subgraph], model.op(place));
  }
  std::set<Place> origins;  // The counts are those of the user's file.
  double values = 0;
  for (const Group& group : groups) {
    for (const Place place : group.operators) {
      origins.insert(model.op(place).origin);
    }
    values += group.values;
  }
  if (groups.empty() ||
      (!groups.front().is_notable && values < std::max(least_values, least_share * all_values))) {
    return {};
  }

  const size_t total = operator_places(stage.model).size();
  Finding finding{
      .severity = Severity::note,
      .message = fmt::format("XNNPACK leaves {} of {} to LiteRT's own kernels, which are often slower",
                             std::min(origins.size(), total), counted(total, "operator")),
      .detail = fmt::format(". They read {:.0f}% of the quantized model's activation values",
                            100 * values / std::max(all_values, 1.0)),
      .help = "If speed matters, time the model before you change these:\n",
      .location = {.op = model.op(groups.front().operators.front()).origin},
      .superseded_by = {error_at_its_operators}};
  for (const Group& group : std::span(groups).first(std::min(groups.size(), most_listed))) {
    finding.help += line_for(model, group);
  }
  if (groups.size() > most_listed) {
    finding.help += fmt::format("  and {}\n", counted(groups.size() - most_listed, "more kind"));
  }
  finding.help.pop_back();
  return {finding};
}

/// A run that goes on to measure a file is judged then, when its scales are known.
std::vector<Finding> check_graph(const Prepared& stage) {
  const DeployedModel& deployed = *stage.deployed;
  if (deployed.kind == DeployedModel::Kind::linted) {
    return check_model(stage, Scales::known);
  }
  const bool is_final_draft = deployed.kind == DeployedModel::Kind::draft && !stage.wants_quantizing;
  return is_final_draft ? check_model(stage, Scales::unknown) : std::vector<Finding>();
}

std::vector<Finding> check_quantized(const Measured& stage) {
  return check_model(stage, Scales::known);
}

}  // namespace

Rule rule() {
  return {
      .id = "xnnpack-fallback",
      .summary = "XNNPACK hands layers back to LiteRT's slower kernels",
      .page =
          {.detects = "For the target `litert`, operators of the quantized graph that the default CPU "
                      "delegate does not take, because of their kind, type, options or scales. It is a note. "
                      "It is given only if one of them has weights or is rejected for its scales, or if "
                      "together they read a tenth of all activation values. The tenth is a chosen default, "
                      "to keep quiet about operators that cost little.",
           .hurts = "The quantized model may be no faster than the float one, which XNNPACK runs whole. "
                    "Where the delegate accepts a layer and then fails on it, as after an input is resized "
                    "or with over six dimensions, the interpreter stops.",
           .example = "HARD_SWISH, PRELU and AVERAGE_POOL_2D in int8; every layer in 16x8; an ADD with an "
                      "input whose scale is under 1/1024 of the output's.",
           .remedy =
               "Time the model first. A global average pool can be a MEAN, and an activation that follows a "
               "convolution can be a fused ReLU or ReLU6. If the delegate fails, run without it "
               "(`OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES`, or `setUseXNNPACK(false)`): LiteRT's "
               "own kernels then run the model or name the operator and the shape that are wrong."},
      .messages = {"unsupported <name> in tensor #3 in <op> node #2"},
      .general_messages = {"failed to delegate <op> node #0",
                           "TfLiteXNNPackDelegate) failed to prepare|invoke",
                           "failed to invoke|setup|reshape XNNPACK runtime", "XNNPack delegate failed to",
                           "Failed to apply the default TensorFlow Lite delegate",
                           "Failed to apply XNNPACK delegate"},
      .checks = {Check{check_graph}, Check{check_quantized}},
      .targets = targets_with(&TargetTraits::has_xnnpack),
  };
}

}  // namespace tqlint::xnnpack_fallback_rule
