#include "rules/target/cpu_causes.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "model/links.h"
#include "ops/multiply_adds.h"
#include "ops/table.h"
#include "rules/support/operators.h"
#include "rules/support/size_origin.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// Up to this share of the arithmetic, work at either end of the graph is only worth a note.
constexpr double cheap_share = 0.01;
/// Each cause takes walks over the graph, so beyond this many there is only one more for each limit.
constexpr size_t most_kinds = 100;

/// Which operators feed which, and where each runs.
class Flow {
 public:
  explicit Flow(const Fit& fit) : model_(&fit.model) {
    for (const Subgraph& graph : fit.model.subgraphs) {
      links_.push_back(links_of(graph));
    }
    for (const Obstacle& obstacle : fit.obstacles) {
      on_cpu_.insert(obstacle.op);
    }
  }

  std::vector<Place> sources(Place op) const {
    std::vector<Place> found;
    for (const int input : model_->op(op).inputs) {
      if (input != absent && links_[op.subgraph].producer[input] != absent) {
        found.push_back({op.subgraph, links_[op.subgraph].producer[input]});
      }
    }
    return found;
  }

  std::vector<Place> readers(Place op) const {
    std::vector<Place> found;
    for (const int output : model_->op(op).outputs) {
      for (const int reader : links_[op.subgraph].consumers[output]) {
        found.push_back({op.subgraph, reader});
      }
    }
    return found;
  }

  struct Reach {
    std::set<Place> on_cpu;
    bool meets_accelerator = false;
  };

  /// Walks one way from some operators, for as long as the work is on the CPU.
  Reach reach(std::vector<Place> pending, std::vector<Place> (Flow::*step)(Place) const) const {
    Reach reach;
    while (!pending.empty()) {
      const Place from = pending.back();
      pending.pop_back();
      for (const Place next : (this->*step)(from)) {
        if (!on_cpu_.contains(next)) {
          reach.meets_accelerator = true;
        } else if (reach.on_cpu.insert(next).second) {
          pending.push_back(next);
        }
      }
    }
    return reach;
  }

 private:
  const Model* model_;
  std::vector<Links> links_;
  std::set<Place> on_cpu_;
};

/// One between float and integers serves the interface or a float operator, and is no cause in itself, unless
/// another undoes it at once.
bool is_mere_conversion(const Model& model, const Flow& flow, Place place) {
  const Operation operation(model, place);
  if (operation.code() == OpCode::QUANTIZE) {
    return operation.data().type == TensorType::FLOAT32;
  }
  const auto quantizes = [&](Place reader) { return model.op(reader).code == OpCode::QUANTIZE; };
  return operation.code() == OpCode::DEQUANTIZE && std::ranges::none_of(flow.readers(place), quantizes);
}

bool is_inherited(const Limit& limit) {
  return limit.kind == Limit::Kind::tensors || limit.kind == Limit::Kind::precision;
}

/// Operators that break one limit are one cause if this is the same for them.
std::string kind_of(const Operator& op, const Limit& limit) {
  if (is_inherited(limit) && !limit.stops_compiler) {
    return {};
  }
  return op.code == OpCode::BATCH_TO_SPACE_ND ? name_of(OpCode::SPACE_TO_BATCH_ND) : name_of(op);
}

std::vector<CpuCause> grouped_obstacles(const Fit& fit, const Device& device, const Flow& flow) {
  std::vector<CpuCause> causes;
  std::map<std::pair<const Limit*, std::string>, size_t> by_kind;
  std::map<Place, size_t> by_operator;
  for (const Obstacle& obstacle : fit.obstacles) {
    const std::optional<Violation> violation =
        traits_of(device).accelerator->violation(device, {fit.model, obstacle.op});
    if (!violation || is_mere_conversion(fit.model, flow, obstacle.op)) {
      continue;
    }
    // What works on a culprit's odd tensors, or on its indices, masks or floats, shares its cause.
    const std::vector<Place> sources = flow.sources(obstacle.op);
    const auto leader = std::ranges::find_if(sources, [&](Place source) {
      return by_operator.contains(source) && !violation->limit->stops_compiler &&
             (is_inherited(*violation->limit) || !Operation(fit.model, source).output().is_quantized());
    });
    std::pair kind{violation->limit, kind_of(fit.model.op(obstacle.op), *violation->limit)};
    if (causes.size() >= most_kinds && !by_kind.contains(kind)) {
      kind.second.clear();
    }
    const size_t cause = leader != sources.end() ? by_operator.at(*leader)
                                                 : by_kind.try_emplace(kind, causes.size()).first->second;
    if (cause == causes.size()) {
      causes.push_back({.violation = *violation});
    }
    causes[cause].operators.push_back(obstacle.op);
    by_operator[obstacle.op] = cause;
  }
  return causes;
}

std::vector<Place> work_of(std::span<const CpuCause> causes) {
  std::set<Place> work;
  for (const CpuCause& cause : causes) {
    work.insert(cause.operators.begin(), cause.operators.end());
    work.insert(cause.followers.begin(), cause.followers.end());
  }
  return {work.begin(), work.end()};
}

bool is_cheap(const Prepared& stage, std::span<const Place> operators) {
  return share_of_arithmetic(stage.deployed->fit->model, operators) <= cheap_share;
}

/// Takes the causes that concern only a little work at the end of the graph, and gives one note for them all.
std::optional<Finding> take_cheap_tail(const Prepared& stage, std::vector<CpuCause>& causes) {
  const auto is_serious = [&](const CpuCause& cause) {
    return !cause.is_at_end || cause.violation.limit->stops_compiler ||
           !is_cheap(stage, work_of({&cause, 1}));
  };
  const auto cheap = std::ranges::stable_partition(causes, is_serious);
  const std::vector<CpuCause> tail(cheap.begin(), cheap.end());
  causes.erase(cheap.begin(), cheap.end());
  if (tail.empty()) {
    return std::nullopt;
  }
  const Model& model = stage.deployed->fit->model;
  const std::vector<Place> work = work_of(tail);
  Finding finding = finding_about(stage, tail.front());
  finding.severity = Severity::note;
  finding.covers = origins_of(stage, work);
  finding.message = "the end of the model runs on the CPU, which costs little and needs no change";
  finding.detail = fmt::format(
      ". That is {}, with {}. The {} {} take {}, because {}", listed_briefly(kinds_of(model, work)),
      work_share_text(stage, work), stage.deployed->fit->device,
      tail.front().violation.limit->is_confirmed ? "does not" : "probably does not",
      operator_text(model, tail.front().operators.front()), printable(tail.front().violation.reason));
  finding.help = "At the end of the graph, CPU operators do not split the accelerator's work.";
  return finding;
}

}  // namespace

std::vector<CpuCause> cpu_causes(const Prepared& stage) {
  const Flow flow(*stage.deployed->fit);
  std::vector<CpuCause> causes = grouped_obstacles(*stage.deployed->fit, stage.config.device, flow);
  for (CpuCause& cause : causes) {
    const Flow::Reach onwards = flow.reach(cause.operators, &Flow::readers);
    std::ranges::set_difference(onwards.on_cpu, cause.operators, std::back_inserter(cause.followers));
    const bool is_in_entry = cause.operators.back().subgraph == 0;
    cause.is_at_end = is_in_entry && !onwards.meets_accelerator;
    cause.is_at_start = is_in_entry && !flow.reach(cause.operators, &Flow::sources).meets_accelerator;
  }
  return causes;
}

Finding finding_about(const Prepared& stage, const CpuCause& cause) {
  using enum SameCause::Scope;
  const Limit& limit = *cause.violation.limit;
  Finding finding{.severity = limit.stops_compiler ? Severity::error : Severity::warning,
                  .help = std::string(limit.remedy),
                  .location = {.op = stage.deployed->fit->model.op(cause.operators.front()).origin},
                  .covers = origins_of(stage, cause.operators),
                  .superseded_by = {{.scope = its_operator}, {"hybrid", its_operator}}};
  if (limit.test == has_open_size || computes_size(stage.deployed->fit->model, cause.operators.front())) {
    finding.superseded_by.push_back({"dynamic-shape", model});
  }
  if (!limit.message.empty()) {
    finding.explains = {std::string(limit.message)};
  }
  return finding;
}

std::string culprits_text(const Prepared& stage, const CpuCause& cause) {
  const Model& model = stage.deployed->fit->model;
  const std::string first = operator_text(model, cause.operators.front());
  const std::vector<std::string> kinds = kinds_of(model, std::span(cause.operators).subspan(1));
  if (kinds.empty() || kinds == kinds_of(model, std::span(cause.operators).first(1))) {
    return first + and_more(cause.operators.size(), "operator");
  }
  return fmt::format("{} (and {}: {})", first, counted(cause.operators.size() - 1, "more operator"),
                     listed_briefly(kinds));
}

std::string work_share_text(const Prepared& stage, std::span<const Place> operators) {
  const double percent = 100 * share_of_arithmetic(stage.deployed->fit->model, operators);
  if (percent < 0.1) {
    return "under 0.1% of the multiply-adds";
  }
  const bool is_near_an_end = percent < 1 || (percent > 99 && percent < 99.95);
  return fmt::format("{:.{}f}% of the multiply-adds", percent, is_near_an_end ? 1 : 0);
}

std::vector<Place> origins_of(const Prepared& stage, std::span<const Place> operators) {
  std::set<Place> origins;
  for (const Place place : operators) {
    // A conversion has the origin of the operator that it serves, which may well be accelerated.
    const Operator& op = stage.deployed->fit->model.op(place);
    const bool is_conversion = is_a(op, Category::conversion);
    if (op.origin.exists() && !is_conversion) {
      origins.insert(op.origin);
    }
  }
  return {origins.begin(), origins.end()};
}

std::vector<Finding> findings_about(const Prepared& stage, std::vector<CpuCause> causes,
                                    Finding (*describe)(const Prepared&, const CpuCause&)) {
  const std::optional<Finding> tail = take_cheap_tail(stage, causes);
  std::vector<Finding> findings;
  for (const CpuCause& cause : causes) {
    findings.push_back(describe(stage, cause));
  }
  if (tail) {
    findings.push_back(*tail);
  }
  return findings;
}

}  // namespace tqlint
