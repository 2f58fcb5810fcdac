#include "rules/support/evidence.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "lint/context.h"
#include "model/links.h"
#include "ops/table.h"

namespace tqlint {

std::vector<CalibratedEntry> calibrated_entries(const Calibrated& stage) {
  std::vector<CalibratedEntry> entries;
  if (const Observations* observations = stage.ranges.observations.get()) {
    for (size_t i = 0; i < std::min(stage.calibration.size(), observations->entries.size()); ++i) {
      entries.push_back({stage.calibration[i], observations->entries[i]});
    }
  }
  return entries;
}

Check<Calibrated> entry_check(std::optional<Finding> (*find)(const Calibrated& stage,
                                                             const CalibratedEntry& entry)) {
  return {[find](const Calibrated& stage) {
    std::vector<Finding> findings;
    for (const CalibratedEntry& entry : calibrated_entries(stage)) {
      if (std::optional<Finding> finding = find(stage, entry)) {
        findings.push_back(std::move(*finding));
      }
    }
    return findings;
  }};
}

Place prepared_input(const Prepared& stage, const Samples& samples, size_t input) {
  const int subgraph = samples.entry.subgraph;
  return {subgraph, stage.prepared.subgraphs[subgraph].inputs.at(input)};
}

Place prepared_output(const Prepared& stage, const Samples& samples, size_t output) {
  const int subgraph = samples.entry.subgraph;
  return {subgraph, stage.prepared.subgraphs[subgraph].outputs.at(output)};
}

std::vector<Place> scale_setting_tensors(const Calibrated& stage) {
  std::vector<Links> links;
  std::ranges::transform(stage.prepared.subgraphs, std::back_inserter(links), links_of);
  const auto turn = [&](Place tensor) {
    return std::tuple(tensor.subgraph, links[tensor.subgraph].producer[tensor.index], tensor.index);
  };
  const auto width = [&](Place tensor) { return width_of(stage.ranges.tensors[tensor]); };

  std::vector<Place> tensors;
  for (const ScaleGroup& group : stage.layout().groups) {
    std::vector<Place> sources;
    for (const Place member : group.members) {
      const Place source{member.subgraph, stage.layout().slots[member].source};
      if (source.exists() && width(source) > 0) {
        sources.push_back(source);
      }
    }
    if (group.needs_range() && !sources.empty()) {
      std::ranges::sort(sources, {}, turn);
      tensors.push_back(std::ranges::max(sources, {}, width));
    }
  }
  std::ranges::sort(tensors, {}, turn);
  tensors.erase(std::ranges::unique(tensors).begin(), tensors.end());
  return tensors;
}

Location location_of(const Prepared& stage, Place tensor) {
  const Place op = writer_of(stage.prepared, tensor);
  return {.op = op.exists() ? stage.prepared.op(op).origin : Place{},
          .tensor = stage.prepared.tensor(tensor).origin};
}

std::string tensor_text(const Prepared& stage, Place tensor) {
  const Model& model = stage.prepared;
  if (const std::optional<Port> port = port_at(model, Side::inputs, tensor)) {
    return "input " + in_quotes(port->name);
  }
  const Place op = writer_of(model, tensor);
  return op.exists() ? "the output of " + quoted_layer(model, op)
                     : "tensor " + in_quotes(model.tensor(tensor).name);
}

Place last_operator(const Model& model, Place output) {
  Place place = writer_of(model, output);
  while (place.exists()) {
    const Operator& op = model.op(place);
    if (!is_a(op, Category::reshape) || op.input(0) == absent) {
      break;
    }
    place = writer_of(model, {output.subgraph, op.input(0)});
  }
  return place;
}

std::string range_text(Range range) {
  const auto number = [](float value) {
    const bool is_plain = std::abs(value) >= 100 && std::abs(value) < 1e6;
    return is_plain ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
  };
  return number(range.low + 0.0F) + ".." + number(range.high + 0.0F);
}

std::string share_text(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

const OutputObservation* labelled_predictions(const Dataset& data, const EntryObservation& observed) {
  const std::optional<size_t> output = data.labelled_output();
  return output && observed.outputs[*output].classes > 1 ? &observed.outputs[*output] : nullptr;
}

}  // namespace tqlint
