#include "rules/support/micro_findings.h"

#include <algorithm>
#include <map>

#include "rules/support/operators.h"
#include "target/device_types.h"
#include "target/fit.h"

namespace tqlint {

std::vector<Place> operators_for_micro(const Prepared& stage) {
  const Target target = stage.config.device.target;
  if (!stage.deployed->fit || !traits_of(target).runs_micro) {
    return {};
  }
  if (!traits_of(target).accelerator) {
    return operator_places(stage.deployed->fit->model);
  }
  std::vector<Place> on_cpu;
  for (const Obstacle& obstacle : stage.deployed->fit->obstacles) {
    on_cpu.push_back(obstacle.op);
  }
  return on_cpu;
}

std::vector<Stopped> stopped_operators(const Prepared& stage, std::initializer_list<MicroGap::Kind> kinds) {
  std::vector<Stopped> causes;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  for (const Place place : operators_for_micro(stage)) {
    const Model& model = stage.deployed->fit->model;
    const Operator& op = model.op(place);
    const std::optional<MicroGap> gap = micro_gap(model.subgraphs[place.subgraph], op);
    if (!gap || std::ranges::count(kinds, gap->kind) == 0) {
      continue;
    }
    const auto [known, is_new] = positions.emplace(std::pair(name_of(op), gap->reason), causes.size());
    (is_new ? causes.emplace_back(Stopped{*gap}) : causes[known->second]).operators.push_back(place);
  }
  return causes;
}

void point_at(const Prepared& stage, std::span<const Place> operators, Finding& finding) {
  for (const Place place : operators) {
    if (const Place origin = stage.deployed->fit->model.op(place).origin; origin.exists()) {
      finding.covers.push_back(origin);
    }
  }
  if (!finding.covers.empty()) {
    finding.location.op = finding.covers.front();
  }
}

Finding stopped_finding(const Prepared& stage, const Stopped& stopped, std::string help) {
  const bool has_npu = traits_of(stage.config.device).accelerator.has_value();
  Finding finding{
      .message = fmt::format(
          "{}{} {}, because {}", operator_text(stage.deployed->fit->model, stopped.operators.front()),
          and_more(stopped.operators.size(), "operator"),
          has_npu ? "stays on the CPU and will not work there" : "will not work on the board",
          stopped.gap.reason),
      .help = std::move(help)};
  if (!stopped.gap.message.empty()) {
    finding.explains = {stopped.gap.message};
  }
  finding.superseded_by = {error_at_its_operators};
  point_at(stage, stopped.operators, finding);
  return finding;
}

bool stops_micro(const Imported& stage, std::span<const Place> operators, MicroGap::Kind kind) {
  return std::ranges::any_of(operators, [&](Place place) {
    const Operator& op = stage.model.op(place);
    if (!is_left_to_micro(stage.config.device, op.code)) {
      return false;
    }
    const std::optional<MicroGap> gap = micro_gap(stage.model.subgraphs[place.subgraph], op);
    return gap && gap->kind == kind;
  });
}

}  // namespace tqlint
