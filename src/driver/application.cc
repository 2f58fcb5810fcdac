#include "driver/application.h"

#include <algorithm>

#include "base/error.h"
#include "measure/stateful.h"

namespace tqlint {
namespace {

using Kinds = std::vector<std::optional<OutputKind>>;

Kinds given_kinds(const std::vector<Named<OutputKind>>& kinds, const Model& model, const Entry& entry) {
  Kinds given;
  for (const Port& port : entry.outputs) {
    const OutputKind* kind = value_for(kinds, model, entry, port);
    given.push_back(kind == nullptr ? std::nullopt : std::optional(*kind));
  }
  return given;
}

/// What the tail's outputs mean shows only in the whole graph.
Tail tail_of(const Settings& settings, const CutContext& cut, const Model& model) {
  Tail tail{.model = model, .entry = entries_of(model).front(), .sources = cut.pieces.tail_sources};
  const Entry whole = entries_of(cut.whole).at(cut.pieces.entry);
  Entry part = whole;
  part.outputs.clear();
  for (const size_t position : cut.pieces.tail_outputs) {
    if (position == cut.labelled_output) {
      tail.labelled_output = part.outputs.size();
    }
    part.outputs.push_back(whole.outputs[position]);
  }
  tail.readout =
      readout_of(cut.whole, part, given_kinds(settings.output_kinds, cut.whole, part), tail.labelled_output);
  return tail;
}

bool has_score(const Reading& reading) {
  return reading.kind != OutputKind::regression && reading.kind != OutputKind::state;
}

bool has_score(const Usage& usage) {
  for (size_t i = 0; i < usage.readout.outputs.size(); ++i) {
    if (has_score(usage.readout.outputs[i]) &&
        (!usage.tail || std::ranges::count(usage.tail->sources, i) == 0)) {
      return true;
    }
  }
  const auto is_scored = [](const Reading& reading) { return has_score(reading); };
  return usage.metric || (usage.tail && std::ranges::any_of(usage.tail->readout.outputs, is_scored));
}

}  // namespace

std::shared_ptr<const Usage> usage_of(const Settings& settings, const Model& model, const Samples& samples,
                                      const CutContext* cut) {
  Usage usage{.states = feedback_of(settings.recipe.states, model, samples.entry), .metric = settings.metric};
  Kinds given = given_kinds(settings.output_kinds, model, samples.entry);
  if (cut != nullptr && cut->runs_tail && cut->pieces.tail) {
    usage.tail = tail_of(settings, *cut, *cut->pieces.tail);
    for (const size_t source : usage.tail->sources) {
      given[source] = given[source].value_or(OutputKind::regression);
    }
  }
  for (const Feedback& state : usage.states) {
    // An output that is the state and also the only answer, as a recurrent cell's, is judged as an answer.
    if (usage.states.size() < given.size()) {
      given[state.output] = OutputKind::state;
    }
  }
  usage.readout = readout_of(model, samples.entry, given, samples.data->labelled_output());
  return std::make_shared<const Usage>(std::move(usage));
}

void check_kind_names(const Settings& settings, const Model& model, const Pieces* pieces) {
  for (const Named<OutputKind>& kind : settings.output_kinds) {
    const auto is_named = [&](const std::optional<OutputKind>& given) { return given.has_value(); };
    const bool is_in_tail =
        pieces != nullptr && pieces->tail &&
        std::ranges::any_of(given_kinds({kind}, *pieces->tail, entries_of(*pieces->tail).front()), is_named);
    if (!is_in_tail) {
      check_port_name("--output-kind", kind.name, model, Side::outputs);
    }
  }
}

void check_scored(const Budget& budget, std::span<const Samples> samples) {
  const auto is_scored = [](const Samples& part) { return !part.usage || has_score(*part.usage); };
  if (budget.max_drop_points && !samples.empty() && std::ranges::none_of(samples, is_scored)) {
    fail(
        "--max-drop needs an output with a score, and this model's are taken as regressions; use --min-sqnr, "
        "or say what they are with --output-kind");
  }
}

}  // namespace tqlint
