#include "driver/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "driver/board_files.h"
#include "driver/class_names.h"
#include "driver/lost_descriptions.h"
#include "driver/questions.h"
#include "driver/repairing.h"
#include "driver/review.h"
#include "driver/saved_samples.h"
#include "driver/source_job.h"
#include "driver/summary.h"
#include "driver/targeting.h"
#include "lint/context.h"
#include "lint/settle.h"
#include "lint/suppressions.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "measure/pairing.h"
#include "model/foreign.h"
#include "model/origins.h"
#include "model/read.h"
#include "model/write.h"
#include "optimize/blame/diagnosis.h"
#include "options/float_models.h"
#include "options/job_files.h"
#include "options/keep.h"
#include "options/pins.h"
#include "quantize/assign.h"
#include "quantize/calibrate.h"
#include "quantize/plan.h"
#include "quantize/ranges_file.h"
#include "rewrite/fold_weights.h"
#include "rewrite/fuse_activations.h"
#include "rewrite/trained_ranges.h"
#include "rules/catalogue.h"
#include "runtime/failure.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

Bytes content_of(const ModelFile& file) {
  return file.content ? *file.content : map_model_file(file.path);
}

/// Saved ranges and trained ones may leave out tensors that calibration never would.
void require_ranges(const Subject& subject, std::string_view source) {
  for (const ScaleGroup& group : subject.layout.groups) {
    if (group.needs_range() && range_of(group, subject.layout, subject.ranges).empty()) {
      fail("{} no range for tensor '{}'; pass --data too", source,
           subject.layout.draft.tensor(group.members.front()).name);
    }
  }
}

/// For a step before calibration. If the model does not run, calibration meets that too, and reports it.
void if_model_runs(const std::function<void()>& step) {
  try {
    step();
  } catch (const OperatorError&) {
    return;
  }
}

}  // namespace

Pipeline::Pipeline(Task task, const Settings& settings, const Progress& progress)
    : task_(task), settings_(settings), intake_(settings, subject_, outcome_.report) {
  subject_.workers = {settings.threads.value_or(available_cores()), progress};
  subject_.recipe = recipe_of(settings);
  subject_.budget = settings.budget;
  subject_.tolerances = settings.tolerances;
  if (const std::shared_ptr<const Baseline>& baseline = settings.policy.baseline;
      baseline && !baseline->model.empty()) {
    subject_.baseline = {baseline, &baseline->figures};
  }
}

void Pipeline::lint(Stage stage) {
  run_rules(all_rules(), stage, subject_, results_);
}

Verdict Pipeline::verdict_so_far() const {
  return resolve(results_.findings, {}, settings_.policy);
}

void Pipeline::lint_source(const ModelFile& file, bool wants_quantizing) {
  lint_source_graph(content_of(file), file.path, subject_, results_, outcome_.report);
  lint_gate();
  if (!wants_quantizing) {
    return;
  }
  if (!verdict_so_far().has_error) {
    throw Error(why_not_quantized(*subject_.source));
  }
  remark(why_not_quantized(*subject_.source));
}

void Pipeline::read(const ModelFile& file) {
  const Bytes content = content_of(file);
  given_path_ = file.path;
  given_file_ = content;
  subject_.model_bytes = content.size();
  outcome_.report.float_bytes = content.size();
  subject_.model = read_model(content, file.path);
  take(file.handover);
  try {
    subject_.prepared = fold_weights(unify_trained_ranges(subject_.model));
  } catch (const OperatorError& error) {
    fail("{}: {}", file.path, error.what());
  }
}

void Pipeline::take(const Handover& handover) {
  intake_.use(handover.data);
  for (const Finding& finding : handover.findings) {
    const auto rule = std::ranges::find(all_rules(), finding.rule, &Rule::id);
    if (rule == all_rules().end()) {
      fail("there is no rule '{}'", finding.rule);
    }
    add_findings(*rule, {finding}, subject_.model, results_);
  }
}

void Pipeline::lint_graph(bool wants_quantizing) {
  subject_.wants_quantizing = wants_quantizing;
  subject_.shapes = infer_shapes(subject_.model);
  lint(Stage::graph);
}

void Pipeline::assign_types() {
  if (const size_t count = fuse_activations(subject_.prepared); count > 0 && !subject_.calibration.empty()) {
    remark(fmt::format("Fused {} into the layer before, which changes no result.",
                       counted(count, "activation")));
  }
  subject_.recipe.overrides = kept_operators(subject_.prepared, settings_.keep, subject_.recipe.scheme);
  for (const Place op : operator_places(subject_.prepared)) {
    const std::vector<int>& outputs = subject_.prepared.op(op).outputs;
    if (!outputs.empty() && float_tensors_.contains({op.subgraph, outputs.front()})) {
      subject_.recipe.overrides.emplace(op, float_scheme);
    }
  }
  const std::map<Place, Pin> requested = requested_pins(settings_.pins, subject_.prepared);
  subject_.recipe.pins = requested;
  subject_.recipe.pins.merge(intake_.pins_from_head());
  for (const auto& [input, pin] : pixel_pins(subject_.prepared, subject_.recipe)) {
    if (subject_.recipe.pins.emplace(input, pin).second && subject_.wants_quantizing) {
      remark(fmt::format("Input {} takes pixels as they are: its scale is from the model's metadata.",
                         in_quotes(subject_.prepared.tensor(input).name)));
    }
  }
  if (std::string lost = lost_descriptions_remark(subject_.model, subject_.prepared); !lost.empty()) {
    remark(std::move(lost));
  }
  subject_.layout = assign(subject_.prepared, subject_.recipe);
  check_pins_hold(requested, subject_.prepared, subject_.layout);
  Quantized draft{subject_.layout.draft, PerTensor<int>(subject_.layout.draft, absent)};
  std::vector<std::string> rewrites = suit_kernels(settings_, subject_, draft);
  if (task_ == Task::check && !subject_.wants_quantizing) {  // Otherwise `quantize` tells of the file itself.
    std::ranges::move(rewrites, std::back_inserter(outcome_.report.remarks));
  }
  judge_fit(draft.model, subject_);
  lint(Stage::target);
}

void Pipeline::lint_quantized_file() {
  lint_for_target(subject_.model, subject_, results_);
}

void Pipeline::open_data(const std::vector<Named<std::string>>& calibration,
                         const std::vector<Named<std::string>>& evaluation) {
  intake_.open(calibration, evaluation);
}

void Pipeline::repair(bool will_quantize) {
  unrepaired_ = subject_.prepared;
  if_model_runs([&] { intake_.feed_state(); });
  repair_graph(settings_, will_quantize, subject_, results_.findings, outcome_.report);
  if (subject_.calibration.empty() || !has_usable_data()) {
    return;
  }
  if_model_runs([&] {
    if (settings_.split_outputs && split_joined_outputs(subject_, outcome_.report)) {
      intake_.open(settings_.data, settings_.evaluation);  // Labels go with an output.
    }
    intake_.feed_state();
    // A float file cannot say which of its operators are to stay in float.
    if (will_quantize || settings_.move_normalization) {
      float_tensors_ = intake_.standardize();
    }
  });
}

bool Pipeline::bind_data() {
  if (!has_usable_data() || !try_running(subject_.calibration, [&] { intake_.feed_state(); })) {
    return false;
  }
  intake_.describe_usage();
  return true;
}

bool Pipeline::has_graph_fixes() const {
  return std::ranges::count(outcome_.report.fixes, Fix::Kind::graph, &Fix::kind) > 0;
}

void Pipeline::lint_data() {
  if (subject_.calibration.empty() && subject_.evaluation.empty()) {
    return;
  }
  lint(Stage::data);
  if (!settings_.save_samples.empty() && has_usable_data()) {
    save_samples(subject_.calibration.empty() ? subject_.evaluation : subject_.calibration, settings_,
                 given_path_);
    remark(fmt::format("Saved the first samples in {}.", settings_.save_samples));
  }
}

bool Pipeline::has_usable_data() const {
  const auto is_usable = [](const Samples& samples) { return samples.data->usable(); };
  return std::ranges::all_of(subject_.calibration, is_usable) &&
         std::ranges::all_of(subject_.evaluation, is_usable);
}

bool Pipeline::try_running(std::span<const Samples> samples, const std::function<void()>& run) {
  try {
    run();
    return true;
  } catch (const OperatorError& error) {
    if (error.kind == OperatorError::Kind::unsupported) {
      if (!verdict_so_far().has_error) {
        throw;
      }
      remark(fmt::format("The model was not run on the data, as {}.", error.what()));
      return false;
    }
    subject_.failure = {error.origin, error.type, error.cause, error.is_quantized};
    for (const Samples& part : samples) {
      if (error.sample && part.entry.subgraph == error.entry_subgraph) {
        subject_.failure->sample = part.data->position(*error.sample);
      }
    }
    if (!subject_.quantized.model.subgraphs.empty()) {
      find_causes();
    }
    run_failure_rules(all_rules(), subject_, results_);
    return false;
  }
}

bool Pipeline::calibrate_ranges() {
  const auto run = [&] {
    subject_.ranges = calibrate(subject_.prepared, subject_.calibration, subject_.workers);
  };
  if (!try_running(subject_.calibration, run)) {
    return false;
  }
  for (const std::string& path : settings_.ranges) {
    const SavedRanges saved = merge_saved_ranges(path, subject_.prepared, subject_.ranges);
    if (!saved.names_its_weights) {
      remark(
          fmt::format("{} is of version 1, so it could not be checked against this model's weights. Save the "
                      "ranges again to have that checked.",
                      path));
    }
    if (saved.needs_measuring && subject_.measured_on().empty()) {
      unanswered_.push_back(
          {"nothing was measured",
           fmt::format("the ranges in {} gave a damaged model, or one that needed tuning; pass --eval PATH",
                       path),
           "accuracy-loss"});
    }
  }
  if (subject_.calibration.empty()) {
    require_ranges(subject_, settings_.ranges.empty() ? "training left" : "--ranges gives");
  }
  if (!settings_.ranges.empty()) {
    remark(fmt::format("Ranges {} {}.", subject_.calibration.empty() ? "come from" : "were merged with",
                       listed(settings_.ranges)));
  }
  lint(Stage::range);
  if (!settings_.save_ranges.empty()) {
    calibrated_ = {subject_.prepared, subject_.ranges};
  }
  return true;
}

void Pipeline::save_ranges() {
  if (settings_.save_ranges.empty()) {
    return;
  }
  const bool is_tuned = !subject_.tuning.empty();
  const bool is_damaged = subject_.failure || !find_damage(subject_.measurements, subject_.budget).empty();
  const std::string text =
      ranges_to_json(calibrated_.first, calibrated_.second, is_tuned || is_damaged || !unanswered_.empty());
  write_file(settings_.save_ranges, std::as_bytes(std::span(text)));
  has_saved_ranges_ = true;
  remark(fmt::format("Saved the ranges to {}.", settings_.save_ranges));
}

void Pipeline::tune_float_model() {
  optimize_float_model(subject_, outcome_.report);
}

void Pipeline::quantize() {
  optimized_ = optimize(settings_, results_.findings, subject_, outcome_.report);
  Quantized quantized = quantize_tuned(subject_.layout, subject_.ranges, optimized_.tuning);
  std::ranges::move(suit_kernels(settings_, subject_, quantized),
                    std::back_inserter(outcome_.report.remarks));
  // Every figure is to come from the very bytes that are written, so the model is read back from them.
  quantized_file_ = write_model(marked_as(Product::quantized, quantized.model));
  quantized.model = with_origins_of(quantized.model, read_model(quantized_file_, "the quantized model"));
  subject_.quantized = std::move(quantized);
  subject_.quantized_bytes = quantized_file_.size();
  judge_fit(subject_.quantized.model, subject_);
}

void Pipeline::adopt_quantized(const ModelFile& file) {
  const Bytes content = content_of(file);
  Model model = read_model(content, file.path);
  try {
    subject_.quantized = pair_with(subject_.prepared, std::move(model));
  } catch (const Error& error) {
    fail("{} does not match the float model: {}", file.path, error.what());
  }
  subject_.quantized_bytes = content.size();
  run_rules(range_rules(), Stage::target, subject_, results_);
  lint_for_target(subject_.quantized.model, subject_, results_);
}

void Pipeline::open_captures() {
  read_captures(settings_, subject_, outcome_.report);
  if (settings_.samples && !(settings_.captured_inputs.empty() && settings_.captured_outputs.empty())) {
    remark(
        "--samples spreads its choice over the data, and the capture was held against the first of those. "
        "Leave it out if the device ran the first samples of the file.");
  }
}

void Pipeline::find_causes() {
  examine_damage(subject_);
  lint(Stage::quantized);
  settle(subject_, !optimized_.tuning.corrections.empty(), results_.findings);
  if (subject_.diagnosis && subject_.diagnosis->is_hidden_by_refit) {
    remark(
        "Refitted weights offset each other, so none can be blamed by itself. Run without --fix to see where "
        "the signal is lost.");
  }
}

bool Pipeline::take_measurements() {
  return try_running(subject_.measured_on(), [&] {
    subject_.measurements =
        measure(subject_.prepared, subject_.quantized, subject_.measured_on(),
                rounding_of(subject_.recipe.device), subject_.workers, optimized_.tuning.saturation);
  });
}

bool Pipeline::confirm_on_all_samples() {
  const auto is_sound = [&] { return find_damage(subject_.measurements, subject_.budget).empty(); };
  if (subject_.held_out.empty() || !is_sound()) {
    return true;
  }
  std::vector<Samples> held_out = std::exchange(subject_.held_out, {});
  Measurements on_held_out = std::exchange(subject_.measurements, {});
  if (!take_measurements()) {
    return false;
  }
  // Tuning flatters the samples that it saw. If all of them show twice the noise even so, the few were lucky.
  const auto is_as_good = [](const OutputMeasurement& all, const OutputMeasurement& few) {
    return all.deviation.sqnr_db() >= few.deviation.sqnr_db() - 3;
  };
  if (is_sound() && std::ranges::equal(subject_.measurements.outputs, on_held_out.outputs, is_as_good)) {
    subject_.held_out = std::move(held_out);
    subject_.measurements = std::move(on_held_out);
  } else {
    remark(fmt::format(
        "The loss does not show on the {} alone, so the figures are from all the samples. Tuning saw some of "
        "those, and the real loss may be greater.",
        counted(on_held_out.samples, "held-out sample")));
  }
  return true;
}

bool Pipeline::measure_quantized() {
  if (subject_.measured_on().empty()) {
    remark(
        "The quantized model was not measured, for lack of samples. Pass --eval PATH to see what it lost.");
    find_causes();
    return true;
  }
  if (!take_measurements() || !confirm_on_all_samples()) {
    return false;
  }
  if (has_graph_fixes() && subject_.moved_scalings.empty()) {
    measure_against_original(unrepaired_, subject_, outcome_.report);
  }
  review_measurements(settings_, subject_, outcome_.report);
  find_causes();
  lint(Stage::result);
  for (Finding& finding : results_.findings) {
    if (finding.rule == "accuracy-loss" && !optimized_.shortfall.empty()) {
      finding.message += ". " + optimized_.shortfall;
    }
  }
  return true;
}

void Pipeline::lint_gate() {
  if (std::exchange(has_run_gate_, true)) {
    return;
  }
  lint(Stage::gate);
  add_findings(*std::ranges::find(all_rules(), "unused-suppression", &Rule::id),
               unused_suppressions(settings_.policy.suppressions, results_), subject_.model, results_);
}

bool Pipeline::is_stopped() const {
  return !settings_.force && verdict_so_far().has_certain_error;
}

std::vector<Unanswered> Pipeline::questions_left() const {
  std::vector<Unanswered> left = unanswered_questions(task_, settings_, subject_, results_);
  left.insert(left.end(), unanswered_.begin(), unanswered_.end());
  return left;
}

bool Pipeline::is_blocked() const {
  const Verdict verdict = resolve(results_.findings, questions_left(), settings_.policy);
  return !settings_.force && (verdict.has_error || !verdict.unanswered.empty());
}

std::vector<Unanswered> Pipeline::missing_files() const {
  const bool could_write = !quantized_file_.empty() || task_ == Task::fix;
  const std::string_view obstacle = verdict_so_far().has_error ? "errors" : "a question without an answer";
  const std::string why = could_write ? fmt::format("only --force writes despite {}", obstacle)
                                      : why_it_stopped(task_, settings_, subject_);
  std::vector<Unanswered> missing;
  for (const SavingOption& option : saving_options) {
    const std::string& path = settings_.*option.path;
    const bool is_saved = option.path == &Settings::save_ranges ? has_saved_ranges_ : has_written_;
    if (!path.empty() && !option.is_folder && !is_saved) {
      missing.push_back({fmt::format("the file {} was not written", path), why});
    }
  }
  if (settings_.needs_model && !has_written_ && settings_.output.empty()) {
    missing.push_back({"no model was made", why});
  }
  return missing;
}

void Pipeline::write() {
  outcome_.quantized = quantized_file_;
  write_self_test();
  intake_.save_pieces();
  if (!settings_.output.empty()) {
    write_model_file(settings_.output, {quantized_file_, subject_.fit.get(), feature_scalings(subject_),
                                        class_names(settings_, subject_)});
    outcome_.report.written = settings_.output;
  } else if (has_graph_fixes() || settings_.has_cut()) {
    outcome_.repaired = float_file_of(subject_);
  }
  if (!settings_.save_configuration.empty()) {
    write_file(settings_.save_configuration, std::as_bytes(std::span(optimized_.configuration)));
    remark(fmt::format("Saved the wide layers to {}, for --config.", settings_.save_configuration));
  }
}

void Pipeline::write_self_test() {
  has_written_ = true;
  save_self_test(settings_, subject_, outcome_.report);
}

void Pipeline::write_given_file() {
  has_written_ = true;
  write_model_file(
      settings_.output,
      {.file = given_file_, .fit = subject_.fit.get(), .classes = class_names(settings_, subject_)});
  outcome_.report.written = settings_.output;
}

void Pipeline::write_float_model() {
  has_written_ = true;
  outcome_.repaired = float_file_of(subject_);
  intake_.save_pieces();
  if (outcome_.report.fixes.empty()) {
    remark("There was nothing to repair.");
  }
  if (!settings_.output.empty()) {
    write_model_file(settings_.output, {.file = outcome_.repaired,
                                        .scalings = feature_scalings(subject_),
                                        .classes = class_names(settings_, subject_)});
    outcome_.report.written = settings_.output;
  }
}

Outcome Pipeline::finish(const std::string& path, std::string error) {
  Report& report = outcome_.report;
  report.model = path;
  if (!settings_.fix && !subject_.layout.precisions.empty()) {
    mark_fixable(subject_, results_.findings);
  }
  std::vector<Unanswered> unanswered;
  if (error.empty()) {
    unanswered = questions_left();
    std::ranges::move(missing_files(), std::back_inserter(unanswered));
  }
  summarize(subject_, report);
  add_verdict(results_.findings, unanswered, settings_.policy, report);
  if (settings_.policy.baseline && has_run_gate_) {
    compare_with(*settings_.policy.baseline, subject_, results_, report);
  }
  if (!error.empty()) {
    report.status = Status::error;
    report.error = std::move(error);
  }
  report.subject = std::make_shared<const Subject>(std::move(subject_));
  return std::move(outcome_);
}

}  // namespace tqlint
