#include "driver/intake.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "dataset/adapter.h"
#include "driver/application.h"
#include "driver/class_names.h"
#include "driver/cutting.h"
#include "driver/scaling.h"
#include "measure/resources.h"
#include "measure/stateful.h"
#include "model/quantized.h"
#include "model/variables.h"
#include "normalization/moved_mark.h"
#include "options/conflicts.h"
#include "rewrite/carry_metadata.h"
#include "rewrite/mended_data.h"
#include "rewrite/repair.h"

namespace tqlint {
namespace {

/// Data that was opened for a rewritten model, with feeds that point into the user's file as findings do.
class InUsersTerms final : public Adapter {
 public:
  InUsersTerms(std::shared_ptr<const Dataset> data, const Model& model)
      : Adapter(std::move(data)), feeds_(base().feeds()) {
    for (Feed& feed : feeds_) {
      const Place origin = model.tensor(feed.port.tensor).origin;
      feed.port.tensor = origin.exists() ? origin : feed.port.tensor;
    }
  }

  const std::vector<Feed>& feeds() const override { return feeds_; }

 private:
  std::vector<Feed> feeds_;
};

/// Makes the samples a stream if the model keeps state from one to the next.
void mark_recordings(const Config& recipe, const Model& model, Samples& samples) {
  const bool keeps_state = !feedback_of(recipe.states, model, samples.entry).empty() ||
                           !variable_updates(model, samples.entry.subgraph).empty();
  if (keeps_state && samples.data->usable()) {
    samples.recordings = samples.data->recording_starts();
  }
}

/// The ports whose normalization was moved out of `whole`. They keep their names.
std::vector<Successor> successors_in(const Subject& subject, const Model& whole) {
  std::vector<Successor> successors;
  for (const MovedScaling& moved : subject.moved_scalings) {
    const auto port_in = [&](const Model& model) {
      const Entry entry = entries_of(model).front();
      const std::vector<Port>& ports = moved.side == Side::inputs ? entry.inputs : entry.outputs;
      const auto port = std::ranges::find(ports, moved.port, &Port::name);
      return port == ports.end() ? Place{} : port->tensor;
    };
    const auto& [mean, deviation, features] = moved.constants;
    const Normalization change{{mean.begin(), mean.end()}, {deviation.begin(), deviation.end()}};
    successors.push_back({port_in(whole), port_in(subject.prepared), change});
  }
  return successors;
}

}  // namespace

void Intake::cut(std::vector<Finding>& findings) {
  if (settings_.has_cut() && first_quantized_operator(subject_.model).exists()) {
    fail("--inputs and --outputs cut a float model, and this one is quantized");
  }
  if (const std::optional<Cut> cut = requested_cut(settings_, subject_.prepared)) {
    Pieces pieces = cut_model(subject_.prepared, *cut);
    const bool is_fed_directly =
        feeds_the_body(pieces, settings_.data) || feeds_the_body(pieces, settings_.evaluation);
    cut_ = {subject_.prepared, std::move(pieces), is_fed_directly};
    keep_body(cut_->pieces, subject_, findings);
    report_.remarks.push_back(cut_remark(cut_->pieces));
  }
  const Pieces* pieces = cut_ ? &cut_->pieces : nullptr;
  const Model& kept = subject_.prepared;
  check_port_names(settings_, cut_ && !cut_->is_fed_directly ? cut_->whole : kept, kept);
  check_classes(settings_, cut_ ? cut_->whole : kept, kept);
  check_pieces_exist(settings_, pieces);
  check_kind_names(settings_, kept, pieces);
  try {
    check_states(settings_.recipe, kept);
  } catch (const Error& error) {
    fail("{}{}", error.what(), cut_ ? ". A cut keeps only the outputs that --outputs names" : "");
  }
}

std::vector<Samples> Intake::open_on(const Model& model, const std::string& option, const Sources& sources,
                                     std::span<const Samples> calibration, std::vector<Fix>& fixes) const {
  std::vector<Samples> samples;
  if (sources.empty()) {
    return samples;
  }
  DataRequest request{.option = option,
                      .sources = sources,
                      .preprocessing = settings_.preprocessing,
                      .limit = settings_.samples};
  for (const StatePair& pair : settings_.recipe.states) {
    request.carried.push_back(pair.input);
  }
  for (const Entry& entry : entries_of(model)) {
    request.calibration = calibration.empty() ? nullptr : calibration[samples.size()].data.get();
    std::shared_ptr<const Dataset> data = settings_.fix
                                              ? open_mended_dataset(model, entry, request, stand_ins_, fixes)
                                              : open_dataset(model, entry, request, stand_ins_);
    samples.push_back({entry, std::make_shared<const InUsersTerms>(data, model)});
    mark_recordings(settings_.recipe, model, samples.back());
  }
  return samples;
}

void Intake::open(const Sources& calibration, const Sources& evaluation) {
  std::vector<Fix> told_already;
  std::vector<Fix>& fixes = std::exchange(was_opened_, true) ? told_already : report_.fixes;
  const bool runs_head = cut_ && !cut_->is_fed_directly;
  const Model& model = runs_head ? cut_->whole : subject_.prepared;
  subject_.calibration = open_on(model, "--data", calibration, {}, fixes);
  subject_.evaluation = open_on(model, settings_.evaluation.empty() ? "--data" : "--eval", evaluation,
                                subject_.calibration, fixes);
  for (const std::vector<Samples>* samples : sets()) {
    const bool runs_on_data =
        std::ranges::any_of(*samples, [](const Samples& part) { return part.data->usable(); });
    // With no data, a repair is proved on random inputs.
    if (runs_on_data || (settings_.fix && samples == &subject_.calibration)) {
      fit_to_resources(model, *samples, subject_.workers, report_.remarks);
    }
  }
  is_state_fed_ = false;
  if (runs_head) {
    pass_through_head();
  }
}

void Intake::pass_through_head() {
  if (!cut_) {
    return;
  }
  for (size_t set = 0; std::vector<Samples> * samples : sets()) {
    if (!samples->empty()) {
      Samples& part = samples->at(cut_->pieces.entry);
      cut_->labelled_outputs.at(set) = part.data->labelled_output();
      part = samples_of_body(cut_->pieces, part);
      *samples = samples_for(subject_.prepared, *samples);
      for (Samples& bound : *samples) {
        mark_recordings(settings_.recipe, subject_.prepared, bound);
      }
    }
    ++set;
  }
}

void Intake::feed_state() {
  if (is_state_fed_) {
    return;
  }
  // Nothing changes unless every set runs, so that a second try after a repair starts afresh.
  std::array fed{subject_.calibration, subject_.evaluation};
  for (std::vector<Samples>& samples : fed) {
    for (Samples& part : samples) {
      std::vector<Feedback> feedback = feedback_of(settings_.recipe.states, subject_.prepared, part.entry);
      if (!feedback.empty() && part.data->usable()) {
        part.data = with_state(subject_.prepared, part, std::move(feedback), subject_.workers.progress);
      }
    }
  }
  subject_.calibration = std::move(fed[0]);
  subject_.evaluation = std::move(fed[1]);
  is_state_fed_ = true;
}

std::set<Place> Intake::standardize() {
  Scalings scalings = standardize_ends(settings_, subject_, report_);
  if (scalings.moved) {
    cut_ = {subject_.prepared, cut_model(subject_.prepared, *scalings.moved)};
    // The cut renumbers the tensors, but keeps their names.
    std::set<std::string> names;
    for (const Place tensor : std::exchange(scalings.in_float, {})) {
      names.insert(subject_.prepared.tensor(tensor).name);
    }
    subject_.prepared = cut_->pieces.body;
    carry_metadata(cut_->whole, subject_.prepared, successors_in(subject_, cut_->whole));
    mark_normalization_moved(subject_.prepared);
    subject_.is_cut = true;
    for (const Place tensor : tensor_places(subject_.prepared)) {
      if (names.contains(subject_.prepared.tensor(tensor).name)) {
        scalings.in_float.insert(tensor);
      }
    }
    pass_through_head();
  }
  return std::move(scalings.in_float);
}

std::map<Place, Pin> Intake::pins_from_head() const {
  std::map<Place, Pin> pins;
  if (!cut_) {
    return pins;
  }
  const Entry entry = entries_of(subject_.prepared).at(cut_->pieces.entry);
  for (const Place place : operator_places(cut_->whole)) {
    const Operator& op = cut_->whole.op(place);
    if (op.code != OpCode::FAKE_QUANT || op.outputs.empty()) {
      continue;
    }
    const Place origin = cut_->whole.tensor({place.subgraph, op.outputs.front()}).origin;
    for (const Port& port : entry.inputs) {
      if (origin.exists() && origin == subject_.prepared.tensor(port.tensor).origin) {
        pins[port.tensor] = trained_pin(op);
      }
    }
  }
  return pins;
}

void Intake::describe_usage() {
  for (size_t set = 0; std::vector<Samples> * samples : sets()) {
    for (size_t entry = 0; entry < samples->size(); ++entry) {
      std::optional<CutContext> context;
      if (cut_ && entry == cut_->pieces.entry) {
        context.emplace(CutContext{.whole = cut_->whole,
                                   .pieces = cut_->pieces,
                                   .labelled_output = cut_->labelled_outputs.at(set),
                                   .runs_tail = !cut_->is_fed_directly || !cut_->pieces.bypass});
      }
      Samples& part = (*samples)[entry];
      part.usage = usage_of(settings_, subject_.prepared, part, context ? &*context : nullptr);
    }
    ++set;
  }
  check_scored(settings_.budget, subject_.measured_on());
}

void Intake::save_pieces() const {
  if (cut_) {
    tqlint::save_pieces(settings_, cut_->pieces, report_);
  }
}

}  // namespace tqlint
