#include "diagram/selection.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "diagram/markup.h"
#include "model/layer_name.h"
#include "report/wording.h"

namespace tqlint::diagram {
namespace {

bool has_finding_named(const AnnotatedModel& annotated, const std::vector<int>& findings,
                       const std::string& name) {
  return std::ranges::any_of(findings, [&](int index) {
    return annotated.finding(index).rule == name || annotated.finding(index).fingerprint == name;
  });
}

bool is_meant(const AnnotatedModel& annotated, Place place, const std::string& focus) {
  const Annotation& annotation = annotated.at(place);
  if (focus == operator_number(place) || has_finding_named(annotated, annotation.findings, focus)) {
    return true;
  }
  const auto is_meant_port = [&](int tensor) {
    const auto port = annotated.ports.find({place.subgraph, tensor});
    return port != annotated.ports.end() && (annotated.model.tensor(port->first).name == focus ||
                                             has_finding_named(annotated, port->second, focus));
  };
  const auto is_meant_output = [&](int tensor) {
    return annotated.model.tensor({place.subgraph, tensor}).name == focus || is_meant_port(tensor);
  };
  const Operator& op = annotated.model.op(place);
  const bool is_in_layer = has_parts(annotation.layer, focus) ||
                           has_parts(layer_name(annotated.model.subgraphs[place.subgraph], op), focus);
  return (is_in_layer && !annotation.unpacks_weights) || std::ranges::any_of(op.inputs, is_meant_port) ||
         std::ranges::any_of(op.outputs, is_meant_output);
}

[[noreturn]] void fail_to_focus(const AnnotatedModel& annotated, const std::string& focus) {
  std::vector<std::string> names;
  for (const Place op : operator_places(annotated.model)) {
    const std::string& layer = annotated.at(op).layer;
    names.push_back(layer);
    names.push_back(layer.substr(layer.rfind('/') + 1));
  }
  for (const Finding& finding : annotated.report->findings) {
    names.push_back(finding.rule);
  }
  const std::optional<std::string> near = nearest(focus, names);
  fail("--focus '{}' matches no layer, tensor, operator number or finding of {}{}", focus,
       annotated.report->model, near ? fmt::format("; did you mean '{}'?", *near) : "");
}

}  // namespace

Selection select_operators(const AnnotatedModel& annotated, const std::string& focus) {
  if (focus == "all") {
    return {.view = View::operators};
  }
  const std::vector<Place> all = operator_places(annotated.model);
  if (focus.empty() || all.empty() || has_finding_named(annotated, annotated.unplaced, focus)) {
    return {};
  }
  Selection selection;
  for (const Place op : all) {
    const Place caller = annotated.callers[op.subgraph];
    if (is_meant(annotated, op, focus) || (caller.exists() && is_meant(annotated, caller, focus))) {
      selection.focused.insert(op);
    }
  }
  if (selection.focused.empty()) {
    fail_to_focus(annotated, focus);
  }
  return selection;
}

}  // namespace tqlint::diagram
