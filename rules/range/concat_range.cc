#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/trial_text.h"
#include "model/links.h"
#include "ops/table.h"
#include "optimize/region.h"
#include "rewrite/constant_values.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/outliers.h"
#include "rules/support/suspects.h"

namespace tqlint::concat_range_rule {
namespace {

/// A share that loses two bits to a larger one is a suspect. Whether that does damage is left to a trial.
constexpr double least_ratio = 4;

/// A longer last axis holds pixels or bins, which are all in one unit.
constexpr size_t most_features = 64;

/// Each finding costs trials.
constexpr size_t most_joins = 4;

/// The narrowest and the widest of the ranges that share a tensor's scale.
struct Shares {
  Place tensor;
  size_t narrowest = 0;
  size_t widest = 0;
  std::vector<Range> ranges;
  double levels = 0;  ///< Of the narrowest.
};

std::optional<Shares> starved_share(const Steps& steps, Place tensor, std::span<const Range> ranges) {
  if (!steps.can_be_blamed(tensor) || ranges.size() < 2) {
    return std::nullopt;
  }
  const auto reach = [](Range range) { return range.empty() ? 0 : std::max(-range.low, range.high); };
  Shares shares{.tensor = tensor, .ranges = {ranges.begin(), ranges.end()}};
  shares.widest = std::ranges::max_element(ranges, {}, reach) - ranges.begin();
  const float held = reach(steps.unclipped(tensor, ranges[shares.widest]));
  if (least_ratio * held < reach(ranges[shares.widest])) {
    return std::nullopt;  // It has not set the scale, and a trial would show only its clipping.
  }
  for (size_t i = 0; i < ranges.size(); ++i) {
    const double levels = steps.levels(tensor, ranges[i]);
    if (levels > 0 && (shares.levels == 0 || levels < shares.levels) &&
        least_ratio * reach(ranges[i]) <= held) {
      shares.narrowest = i;
      shares.levels = levels;
    }
  }
  return shares.levels > 0 ? std::optional(shares) : std::nullopt;
}

std::optional<Shares> starved_feature(const Steps& steps, Place tensor) {
  const std::span<const Range> features = steps.values(tensor).channels();
  return features.size() <= most_features ? starved_share(steps, tensor, features) : std::nullopt;
}

/// The layer that computes a tensor, looking behind those that only move its values.
std::string branch_text(const Model& model, Place tensor) {
  const Subgraph& graph = model.subgraphs[tensor.subgraph];
  const Links links = links_of(graph);
  int producer = links.producer[tensor.index];
  while (producer != absent &&
         definition_of(graph.operators[producer]).quantization.form == IntegerForm::same_scale) {
    const int input = graph.operators[producer].input(0);
    if (input == absent || graph.tensors[input].type != TensorType::FLOAT32 ||
        links.producer[input] == absent) {
      break;
    }
    producer = links.producer[input];
  }
  return producer == absent ? in_quotes(model.tensor(tensor).name)
                            : quoted_layer(model, {tensor.subgraph, producer});
}

bool is_output(const Model& model, Place tensor) {
  return std::ranges::count(model.subgraphs[tensor.subgraph].outputs, tensor.index) > 0;
}

/// Whether a port has a twin of its shape on the other side, as the state of a streaming model has.
bool looks_like_state(const Model& model, Place port) {
  const Subgraph& graph = model.subgraphs[port.subgraph];
  const auto has_its_shape = [&](int other) {
    return graph.tensors[other].shape == model.tensor(port).shape;
  };
  return graph.inputs.size() > 1 && graph.outputs.size() > 1 &&
         std::ranges::any_of(graph.inputs, has_its_shape) &&
         std::ranges::any_of(graph.outputs, has_its_shape);
}

constexpr std::string_view state_help =
    "Give the hidden state and the cell state separate inputs and outputs. This looks like an LSTM's state, "
    "whose hidden part stays within -1 to 1 while its cell part grows.";

/// The first output that a join reaches, if any.
Place output_in(const Model& model, const Region& region) {
  const auto found =
      std::ranges::find_if(region.tensors, [&](Place tensor) { return is_output(model, tensor); });
  return found == region.tensors.end() ? Place{} : *found;
}

bool ends_in_state(const Model& model, const Region& region) {
  const Place output = output_in(model, region);
  return output.exists() && looks_like_state(model, output);
}

std::string join_help(const Measured& stage, Place join, const Region& region) {
  if (ends_in_state(stage.prepared, region)) {
    return std::string(state_help);
  }
  if (output_in(stage.prepared, region).exists()) {
    return "One int8 output cannot hold both ranges. Pass --fix --split-outputs to make them separate "
           "outputs, or --fix --output-type float32 to concatenate them in float.\n" +
           worded_for(
               stage.model,
               {.general =
                    "In the source, return the parts as separate outputs, and join them in the application.",
                .keras = "In the source, return the parts as separate outputs:\n"
                         "  keras.Model(inputs, [scores, boxes])",
                .pytorch = "In the source, return the parts as a tuple in place of torch.cat:\n"
                           "  return scores, boxes",
                .onnx2tf =
                    "Or end the graph before the concatenation, so that the parts are separate outputs:\n"
                    "  onnx2tf -i model.onnx -onimc SCORES BOXES"}) +
           extraction_advice(stage.model, stage.prepared, std::array{stage.prepared.op(join).origin});
  }
  return "Bring the parts to similar ranges before they are joined, for example with a normalization on "
         "each.";
}

Finding describe_join(const Measured& stage, const Steps& steps, const Shares& shares, const Region& region) {
  const Model& model = stage.prepared;
  const Place join = operator_at(model, shares.tensor);
  const auto branch = [&](size_t position) {
    return fmt::format("{} ({})", branch_text(model, {join.subgraph, model.op(join).inputs[position]}),
                       range_text(shares.ranges[position]));
  };
  Finding finding = suspect(stage, join, {.tensors = {shares.tensor}});
  finding.message = fmt::format(
      "in the {} of {}, {} shares one scale with {}", name_of(model.op(join)),
      is_output(model, shares.tensor) ? output_text(stage, shares.tensor) : quoted_layer(model, join),
      branch(shares.narrowest), branch(shares.widest));
  finding.detail = fmt::format(". With a step of {:.3g}, the first gets {}", steps.step(shares.tensor),
                               levels_text(shares.levels));
  finding.help = join_help(stage, join, region);
  return finding;
}

std::vector<Shares> starved_joins(const Measured& stage, const Steps& steps) {
  const Model& model = stage.prepared;
  // The profile is of a few samples, which may lack those that set the scale. Outliers that do are a cause of
  // their own.
  const bool uses_calibration =
      stage.optimized && stage.outliers_left_out.empty() && !has_outliers_at_input(stage);
  const auto range_at = [&](Place tensor) {
    const Range calibrated = uses_calibration ? stage.optimized->ranges.tensors[tensor] : Range();
    return calibrated.empty() ? steps.values(tensor).range() : calibrated;
  };
  std::vector<Shares> joins;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    if (definition_of(op).quantization.form != IntegerForm::joins || op.outputs.size() != 1) {
      continue;
    }
    std::vector<Range> branches;
    for (const int input : op.inputs) {
      const std::optional<float> constant = extreme_constant(model.subgraphs[place.subgraph], input);
      branches.push_back(constant          ? Range{*constant, *constant}
                         : input == absent ? Range{}
                                           : range_at({place.subgraph, input}));
    }
    if (std::optional<Shares> shares = starved_share(steps, {place.subgraph, op.outputs.front()}, branches)) {
      joins.push_back(std::move(*shares));
    }
  }
  std::ranges::stable_sort(joins, {}, &Shares::levels);
  return joins;
}

struct Found {
  std::vector<Finding> findings;
  std::optional<size_t> about_state;  ///< State goes in and comes out, but it is one cause.
};

/// Joins that end in one tensor are one finding. Returns the tensors that they reach.
std::set<Place> check_joins(const Measured& stage, const Steps& steps, Found& found) {
  std::vector<Finding>& findings = found.findings;
  std::map<Place, size_t> finding_of;
  for (const Shares& shares : starved_joins(stage, steps)) {
    const Region region = region_around(stage.prepared, std::span(&shares.tensor, 1));
    const auto met =
        std::ranges::find_if(region.tensors, [&](Place tensor) { return finding_of.contains(tensor); });
    const size_t index = met == region.tensors.end() ? findings.size() : finding_of.at(*met);
    if (index >= most_joins) {
      continue;
    }
    if (index == findings.size()) {
      findings.push_back(describe_join(stage, steps, shares, region));
      if (!found.about_state && ends_in_state(stage.prepared, region)) {
        found.about_state = index;
      }
    }
    findings[index].suspects.tensors.push_back(shares.tensor);
    for (const Place tensor : region.tensors) {
      finding_of.emplace(tensor, index);
    }
  }
  std::set<Place> reached;
  for (const auto& [tensor, index] : finding_of) {
    reached.insert(tensor);
  }
  return reached;
}

/// An input, and the normalization behind it, which comes too late to save the features.
std::vector<Place> with_normalization(const Model& model, const Steps& steps, Place input) {
  const Subgraph& graph = model.subgraphs[input.subgraph];
  std::vector<Place> tensors{input};
  for (const Operator& op : graph.operators) {
    const bool reads_one = std::ranges::count(tensors, Place{input.subgraph, op.input(0)}) > 0;
    if (is_a(op, Category::arithmetic) && reads_one && !constant_floats(graph, op.input(1)).empty()) {
      tensors.push_back({input.subgraph, op.input(1)});
      if (const Place result{input.subgraph, op.outputs.front()}; starved_feature(steps, result)) {
        tensors.push_back(result);
      }
    }
  }
  return tensors;
}

std::string feature_text(const Measured& stage, const Port& port, const Shares& shares, size_t feature) {
  std::string name = std::to_string(feature);
  for (const Samples& samples : stage.measured_on) {
    for (const Feed& feed : samples.data->feeds()) {
      if (feed.port.name == port.name && feed.columns.size() == shares.ranges.size()) {
        name = in_quotes(feed.columns[feature]);
      }
    }
  }
  return fmt::format("feature {} ({})", name, range_text(shares.ranges[feature]));
}

Finding describe_port(const Measured& stage, const Steps& steps, const Port& port, Side side,
                      const Shares& shares) {
  const Model& model = stage.prepared;
  const bool is_input = side == Side::inputs;
  Finding finding = suspect(
      stage, operator_at(model, port.tensor),
      {.tensors = is_input ? with_normalization(model, steps, port.tensor) : std::vector{port.tensor}});
  finding.location.tensor = model.tensor(port.tensor).origin;
  finding.message = fmt::format("in {} {}, {} shares one scale with {}", is_input ? "input" : "output",
                                in_quotes(port.name), feature_text(stage, port, shares, shares.narrowest),
                                feature_text(stage, port, shares, shares.widest));
  finding.detail = fmt::format(". With a step of {:.3g}, the first gets {}", steps.step(port.tensor),
                               levels_text(shares.levels));
  if (looks_like_state(model, port.tensor)) {
    finding.help = state_help;
  } else if (is_input) {
    finding.help =
        "Standardize the features before they are quantized. Pass --fix --input-type float32 to do that in "
        "float inside the model, or --fix --move-normalization to do it in the application.";
  } else {
    finding.help =
        "Scale the features to their units after they are dequantized. Pass --fix --output-type float32 to "
        "do that in float inside the model, or --fix --move-normalization to do it in the application.";
  }
  return finding;
}

void add_finding(Finding finding, bool is_about_state, Found& found) {
  if (is_about_state && found.about_state) {
    std::ranges::copy(finding.suspects.tensors,
                      std::back_inserter(found.findings[*found.about_state].suspects.tensors));
    return;
  }
  if (is_about_state) {
    found.about_state = found.findings.size();
  }
  found.findings.push_back(std::move(finding));
}

std::vector<Finding> check(const Measured& stage, const Steps& steps) {
  Found found;
  const std::set<Place> joined = check_joins(stage, steps, found);
  for (const Entry& entry : entries_of(stage.prepared)) {
    for (const Side side : {Side::inputs, Side::outputs}) {
      for (const Port& port : entry.ports(side)) {
        const Place op = operator_at(stage.prepared, port.tensor);
        const bool is_bounded =
            side == Side::outputs && op.exists() &&
            definition_of(stage.prepared.op(op)).quantization.form == IntegerForm::fixed_output;
        const std::optional<Shares> shares = starved_feature(steps, port.tensor);
        if (shares && !is_bounded && !has_outliers_at_input(stage) && !joined.contains(port.tensor)) {
          add_finding(describe_port(stage, steps, port, side, *shares),
                      looks_like_state(stage.prepared, port.tensor), found);
        }
      }
    }
  }
  return found.findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "concat-range",
      .summary = "Values of very different size share one scale",
      .page = {.detects =
                   "In a damaged model, values that share a scale with others at least 4 times as large, "
                   "and so lose two bits or more. They can be an operand of a CONCATENATION or PACK, or "
                   "one of up to 64 features of an input or output. It is reported only if rounding the "
                   "shared tensor alone damages an output. More than 64 features are taken for pixels or "
                   "bins, which share one unit.",
               .hurts = "A tensor has one scale, which the largest values set. Boxes of 0 to 640 make a step "
                        "of 2.5, and every score rounds to 0. The whole output's SQNR stays high, since the "
                        "boxes dominate it.",
               .example = "A detector that joins boxes and scores, or a sensor model that takes pressure in "
                          "pascals beside acceleration in g.",
               .remedy =
                   "For an output, pass `--fix` with `--split-outputs` or `--output-type float32`. For an "
                   "input, pass `--fix` with `--input-type float32` or `--move-normalization`. In the "
                   "source, return separate outputs, and standardize features before they reach the model."},
      .superseded_by = {error_at_its_tensors},
      .checks = {damage_check(check)},
  };
}

}  // namespace tqlint::concat_range_rule
