#include "driver/usage.h"

#include <algorithm>

#include "base/error.h"
#include "measure/logits.h"
#include "measure/stateful.h"
#include "options/names.h"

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
Tail tail_of(const Settings& settings, const Extraction& extraction, std::optional<size_t> labelled_output) {
  const Model& model = extraction.tail.value();
  Tail tail{.model = model, .entry = entries_of(model).front(), .sources = extraction.tail_sources};
  const Entry whole = entries_of(extraction.whole).at(extraction.entry);
  Entry part = whole;
  part.outputs.clear();
  for (const size_t position : extraction.tail_outputs) {
    if (position == labelled_output) {
      tail.labelled_output = part.outputs.size();
    }
    part.outputs.push_back(whole.outputs[position]);
  }
  tail.formats =
      output_formats_of(extraction.whole, part, given_kinds(settings.output_kinds, extraction.whole, part),
                        tail.labelled_output);
  return tail;
}

bool has_score(const OutputFormat& format) {
  return format.kind != OutputKind::regression && format.kind != OutputKind::state;
}

bool has_score(const Usage& usage) {
  for (size_t i = 0; i < usage.formats.outputs.size(); ++i) {
    if (has_score(usage.formats.outputs[i]) &&
        (!usage.tail || std::ranges::count(usage.tail->sources, i) == 0)) {
      return true;
    }
  }
  const auto is_scored = [](const OutputFormat& format) { return has_score(format); };
  return usage.metric || (usage.tail && std::ranges::any_of(usage.tail->formats.outputs, is_scored));
}

std::shared_ptr<const Usage> with_kinds(Usage usage, const OutputFormats& told) {
  for (size_t i = 0; i < usage.formats.outputs.size(); ++i) {
    OutputFormat& format = usage.formats.outputs[i];
    format.kind = format.may_be_logits ? told.outputs[i].kind : format.kind;
  }
  return std::make_shared<const Usage>(std::move(usage));
}

}  // namespace

std::shared_ptr<const Usage> usage_of(const Prepared& stage, const Settings& settings, const Samples& samples,
                                      size_t entry, std::optional<size_t> labelled_output) {
  const Model& model = stage.prepared;
  const Extraction* extraction = stage.edits.extraction.get();
  Usage usage{.states = feedback_of(settings.config.states, model, samples.entry), .metric = settings.metric};
  Kinds given = given_kinds(settings.output_kinds, model, samples.entry);
  // What the tail reads besides the outputs comes from the head.
  if (extraction != nullptr && extraction->entry == entry && extraction->tail &&
      (runs_head(settings, extraction) || !extraction->bypass)) {
    usage.tail = tail_of(settings, *extraction, labelled_output);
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
  usage.formats = output_formats_of(model, samples.entry, given, samples.data->labelled_output());
  return std::make_shared<const Usage>(std::move(usage));
}

void settle_output_kinds(Sampled& stage, const Observations* calibrated) {
  const bool is_calibrated = calibrated != nullptr && !stage.calibration.empty();
  const std::vector<Samples> seen = is_calibrated ? stage.calibration : stage.evaluation;
  for (size_t entry = 0; entry < seen.size(); ++entry) {
    std::span<const std::vector<Value>> answers;
    if (is_calibrated) {
      answers = calibrated->entries[entry].answers.samples;
    }
    const OutputFormats told =
        with_logits(seen[entry].usage->formats, stage.prepared, seen[entry], answers, stage.workers.threads);
    for (std::vector<Samples>* set : {&stage.calibration, &stage.evaluation}) {
      if (!set->empty()) {
        (*set)[entry].usage = with_kinds(*(*set)[entry].usage, told);
      }
    }
  }
  const std::vector<Samples>& samples = stage.samples_to_measure();
  const auto is_scored = [](const Samples& part) { return !part.usage || has_score(*part.usage); };
  if (stage.budget.max_drop_points && !samples.empty() && std::ranges::none_of(samples, is_scored)) {
    fail(
        "--max-drop needs an output with a score, and this model's are taken as regressions; use --min-sqnr, "
        "or say what they are with --output-kind");
  }
}

}  // namespace tqlint
