#include "driver/scaling.h"

#include <algorithm>

#include "base/text.h"
#include "measure/readout.h"
#include "measure/stateful.h"
#include "normalization/end_scalings.h"
#include "rewrite/proof.h"

namespace tqlint {
namespace {

bool is_float_port(const Subject& subject, const Entry& entry, Side side, const Port& port) {
  const Config& recipe = subject.recipe;
  const TensorType* type = value_for(side == Side::inputs ? recipe.input_types : recipe.output_types,
                                     subject.prepared, entry, port);
  return type != nullptr && *type == TensorType::FLOAT32;
}

/// State must stay as the model made it, and so must scores, whose order is their meaning.
bool holds_measurements(const Subject& subject, const Samples& samples, Side side, const Port& port) {
  const Entry& entry = samples.entry;
  for (const Feedback& state : feedback_of(subject.recipe.states, subject.prepared, entry)) {
    if (port.tensor == entry.inputs[state.input].tensor ||
        port.tensor == entry.outputs[state.output].tensor) {
      return false;
    }
  }
  const Readout readout = readout_of(subject.prepared, entry, {}, samples.data->labelled_output());
  const auto output = std::ranges::find(entry.outputs, port.tensor, &Port::tensor);
  return side == Side::inputs ||
         readout.outputs[output - entry.outputs.begin()].kind == OutputKind::regression;
}

std::string port_text(const EndScaling& scaling) {
  return fmt::format("{} '{}'", scaling.side == Side::inputs ? "input" : "output",
                     printable(scaling.port.name));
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

void add_to_cut(const EndScaling& scaling, const Model& model, std::optional<Cut>& moved) {
  const Place port = scaling.port.tensor;
  Cut& cut =
      moved
          ? *moved
          : moved.emplace(Cut{.subgraph = port.subgraph, .outputs = model.subgraphs[port.subgraph].outputs});
  cut.successors[scaling.inner] = port.index;
  if (scaling.side == Side::inputs) {
    cut.inputs.push_back(scaling.inner);
  } else {
    std::ranges::replace(cut.outputs, port.index, scaling.inner);
  }
}

}  // namespace

Scalings standardize_ends(const Settings& settings, Subject& subject, Report& report) {
  if (settings.move_normalization && subject.calibration.size() > 1) {
    fail("--move-normalization takes a model with one signature");
  }
  Scalings result;
  for (const Samples& samples : subject.calibration) {
    Model model = subject.prepared;
    std::vector<EndScaling> scalings =
        expose_scalings(model, samples, subject.workers, [&](Side side, const Port& port) {
          return (settings.move_normalization || is_float_port(subject, samples.entry, side, port)) &&
                 holds_measurements(subject, samples, side, port);
        });
    if (std::ranges::any_of(scalings, &EndScaling::is_new)) {
      const Proof::Verdict verdict =
          Proof(subject.calibration, subject.workers).judge(subject.prepared, model);
      if (!verdict.holds) {
        report.remarks.push_back(fmt::format("The features were not standardized: {}", verdict.remark));
        continue;
      }
      subject.prepared = std::move(model);
    }
    for (const EndScaling& scaling : scalings) {
      const bool is_moved = !is_float_port(subject, samples.entry, scaling.side, scaling.port);
      if (is_moved) {
        add_to_cut(scaling, subject.prepared, result.moved);
        subject.moved_scalings.push_back(row_for(scaling, samples));
      } else if (scaling.is_needed || scaling.is_new) {
        for (const int tensor : scaling.written) {
          result.in_float.insert({samples.entry.subgraph, tensor});
        }
      } else {
        continue;
      }
      report.fixes.push_back(fix_for(scaling, is_moved));
    }
  }
  if (settings.move_normalization && !result.moved) {
    report.remarks.emplace_back("No integer input or output has a normalization that could be moved.");
  }
  return result;
}

}  // namespace tqlint
