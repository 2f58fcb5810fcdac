#include "normalization/standardize.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "measure/output_formats.h"
#include "measure/stateful.h"
#include "normalization/end_scalings.h"
#include "normalization/moved.h"
#include "rewrite/carry_metadata.h"
#include "rewrite/proof.h"

namespace tqlint {
namespace {

bool is_float_port(const Model& model, const Config& config, const Entry& entry, Side side,
                   const Port& port) {
  return given_type(config, model, entry, side, port) == TensorType::FLOAT32;
}

/// State must stay as the model made it, and so must scores, whose order is their meaning.
bool holds_measurements(const Model& model, const Config& config, const Samples& samples, Side side,
                        const Port& port) {
  const Entry& entry = samples.entry;
  for (const Feedback& state : feedback_of(config.states, model, entry)) {
    if (port.tensor == entry.inputs[state.input].tensor ||
        port.tensor == entry.outputs[state.output].tensor) {
      return false;
    }
  }
  const OutputFormats formats = output_formats_of(model, entry, {}, samples.data->labelled_output());
  const auto output = std::ranges::find(entry.outputs, port.tensor, &Port::tensor);
  return side == Side::inputs ||
         formats.outputs[output - entry.outputs.begin()].kind == OutputKind::regression;
}

std::string port_text(const EndScaling& scaling) {
  return fmt::format("{} '{}'", name_of(scaling.side), printable(scaling.port.name));
}

Fix fix_for(const EndScaling& scaling, bool is_moved) {
  const std::string layer = scaling.side == Side::inputs ? "first" : "last";
  const std::string what =
      scaling.is_new ? fmt::format("Standardized {}, with the inverse folded into the {} layer, and",
                                   port_text(scaling), layer)
                     : fmt::format("Kept the normalization at {} out of int8:", port_text(scaling));
  return {scaling.is_new || is_moved ? Fix::Kind::graph : Fix::Kind::plan, "concat-range",
          fmt::format("{} {}.", what,
                      is_moved ? "the application must now apply the mean and std that the interface lists"
                               : "it runs on the float side")};
}

MovedScaling row_for(const EndScaling& scaling, const Samples& samples) {
  MovedScaling row{scaling.side, scaling.port.name, {scaling.mean, scaling.deviation}};
  for (const Feed& feed : samples.data->feeds()) {
    if (scaling.side == Side::inputs && feed.port.name == scaling.port.name &&
        feed.columns.size() == scaling.mean.size()) {
      row.constants.features = feed.columns;
    }
  }
  return row;
}

void add_to_boundary(const EndScaling& scaling, const Model& model, std::optional<Boundary>& moved) {
  const Place port = scaling.port.tensor;
  Boundary& boundary = moved ? *moved
                             : moved.emplace(Boundary{.subgraph = port.subgraph,
                                                      .outputs = model.subgraphs[port.subgraph].outputs});
  boundary.successors[scaling.inner] = port.index;
  if (scaling.side == Side::inputs) {
    boundary.inputs.push_back(scaling.inner);
  } else {
    std::ranges::replace(boundary.outputs, port.index, scaling.inner);
  }
}

/// The ports whose normalization was moved out of `whole`. They keep their names.
std::vector<Successor> successors_in(const Standardized& result, const Model& whole) {
  std::vector<Successor> successors;
  for (const MovedScaling& moved : result.moved) {
    const auto port_in = [&](const Model& model) {
      const Entry entry = entries_of(model).front();
      const std::vector<Port>& ports = entry.ports(moved.side);
      const auto port = std::ranges::find(ports, moved.port, &Port::name);
      return port == ports.end() ? Place{} : port->tensor;
    };
    const auto& [mean, deviation, features] = moved.constants;
    const Normalization change{{mean.begin(), mean.end()}, {deviation.begin(), deviation.end()}};
    successors.push_back({port_in(whole), port_in(result.model), change});
  }
  return successors;
}

void leave_to_application(const Boundary& boundary, Standardized& result) {
  result.extraction = std::make_shared<const Extraction>(extract_subgraph(result.model, boundary));
  const Model& whole = result.extraction->whole;
  result.model = result.extraction->body;
  carry_metadata(whole, result.model, successors_in(result, whole));
  mark_normalization_moved(result.model);

  // Extraction renumbers the tensors, but keeps their names.
  std::set<std::string> names;
  for (const Place tensor : std::exchange(result.in_float, {})) {
    names.insert(whole.tensor(tensor).name);
  }
  for (const Place tensor : tensor_places(result.model)) {
    if (names.contains(result.model.tensor(tensor).name)) {
      result.in_float.insert(tensor);
    }
  }
}

}  // namespace

Standardized standardize_ends(const Model& model, std::span<const Samples> calibration, const Config& config,
                              bool may_move, const Workers& workers) {
  if (may_move && calibration.size() > 1) {
    fail("--move-normalization takes a model with one signature");
  }
  Standardized result{model};
  std::optional<Boundary> moved;
  for (const Samples& samples : calibration) {
    Model exposed = result.model;
    const std::vector<EndScaling> scalings =
        expose_scalings(exposed, samples, workers, [&](Side side, const Port& port) {
          // A tensor has one unit, so under several names it cannot change for one of them.
          const bool is_shared =
              std::ranges::count(samples.entry.ports(side), port.tensor, &Port::tensor) > 1;
          return ((may_move && !is_shared) ||
                  is_float_port(result.model, config, samples.entry, side, port)) &&
                 holds_measurements(result.model, config, samples, side, port);
        });
    if (std::ranges::any_of(scalings, &EndScaling::is_new)) {
      const Proof::Verdict verdict = Proof(calibration, workers).judge(result.model, exposed);
      if (!verdict.holds) {
        result.refusals.push_back({"concat-range", "the features were not standardized: " + verdict.remark});
        continue;
      }
      result.model = std::move(exposed);
    }
    for (const EndScaling& scaling : scalings) {
      const bool is_moved = !is_float_port(result.model, config, samples.entry, scaling.side, scaling.port);
      if (is_moved) {
        add_to_boundary(scaling, result.model, moved);
        result.moved.push_back(row_for(scaling, samples));
      } else if (scaling.is_needed || scaling.is_new) {
        for (const int tensor : scaling.written) {
          result.in_float.insert({samples.entry.subgraph, tensor});
        }
      } else {
        continue;
      }
      result.fixes.push_back(fix_for(scaling, is_moved));
    }
  }
  if (moved) {
    leave_to_application(*moved, result);
  }
  return result;
}

}  // namespace tqlint
