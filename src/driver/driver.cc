#include "driver/driver.h"

#include <new>

#include "base/memory.h"
#include "driver/calibration.h"
#include "driver/float_model.h"
#include "driver/import.h"
#include "driver/measuring.h"
#include "driver/next_step.h"
#include "driver/optimizing.h"
#include "driver/outputs.h"
#include "driver/prepare.h"
#include "driver/report_files.h"
#include "driver/run.h"
#include "driver/samples.h"
#include "graphdef/read.h"
#include "model/quantized.h"
#include "options/conflicts.h"

// Every stage that can still run does run, so that one run shows all the causes.
namespace tqlint {
namespace {

/// The data is opened for the subgraph, and before the repairs, which are proved on it.
FloatModel open_data_and_repair(const Imported& imported, const Job& job) {
  FloatModel source = extract_float_model(imported, job.settings);
  source.data = open_data(source.model, source.edits.extraction.get(), job, imported.workers.threads);
  source.edits.fixes = source.data.fixes;
  return repair_float_model(std::move(source), imported, job);
}

/// Null if the model cannot run on the data, which is then a finding.
std::shared_ptr<const Sampled> sample(Run& run, const Prepared& prepared, const OpenedData& data) {
  const auto sampled = run.lint(bind_samples(prepared, data, run.settings()));
  save_samples(run, *sampled);
  return run.goes_on(sampled->failure) && sampled->fits() ? sampled : nullptr;
}

/// Null if an operator stops the model, or an error stands that is more than a prediction.
std::shared_ptr<const Calibrated> calibrate(Run& run, const Sampled& sampled) {
  std::variant<Calibrated, RunFailure> result = calibrate_ranges(sampled, run.settings());
  if (const auto* failure = std::get_if<RunFailure>(&result)) {
    Sampled stopped = sampled;
    stopped.failure = *failure;
    run.goes_on(run.reach(std::move(stopped))->failure);
    return nullptr;
  }
  const auto calibrated = run.lint(std::get<Calibrated>(std::move(result)));
  return run.is_stopped() ? nullptr : calibrated;
}

void diagnose(Run& run, const Measured& measured) {
  std::shared_ptr<const Diagnosis> diagnosis =
      run.job().is_trial && measured.profile ? nullptr : run.confirm(measured);
  if (run.goes_on(measured.failure) && !measured.measured_on.empty()) {
    run.lint(Diagnosed{measured, std::move(diagnosis)});
  }
}

/// The stages that checking and fixing share. Null if the run goes no further.
std::shared_ptr<const Calibrated> lint_and_calibrate(Run& run, const Bytes& file) {
  const Job& job = run.job();
  const auto imported = run.lint(import_model(file, job, run.request()));
  if (first_quantized_operator(imported->unpacked).exists()) {
    run.lint(prepare_quantized(*imported, job.settings));
    return nullptr;
  }
  const FloatModel source = open_data_and_repair(*imported, job);
  const auto prepared = run.lint(prepare(*imported, source, job.settings));
  if (!imported->wants_quantizing && job.settings.data.empty()) {
    return nullptr;
  }
  const auto sampled = sample(run, *prepared, source.data);
  refuse_unknown_fields(*imported, job.model.path);
  return sampled ? calibrate(run, *sampled) : nullptr;
}

void check_model(Run& run, const Bytes& file) {
  if (const auto calibrated = lint_and_calibrate(run, file)) {
    const auto optimized = run.reach(optimize(*calibrated, run.settings(), run.findings()));
    const auto measured = run.lint(quantize_and_measure(*calibrated, optimized, run.settings()));
    diagnose(run, *measured);
    save_ranges(run, *calibrated, *measured);
  }
}

void fix_model(Run& run, const Bytes& file) {
  if (const auto calibrated = lint_and_calibrate(run, file)) {
    run.reach(optimize_float_model(*calibrated, run.settings()));
  }
}

void compare_models(Run& run, const Bytes& file) {
  const Job& job = run.job();
  const auto imported = run.reach(import_model(file, job, run.request()));
  const FloatModel source = open_data_and_repair(*imported, job);
  const auto prepared = run.lint(prepare_compared(*imported, source, job.compared));
  if (const auto sampled = sample(run, *prepared, source.data)) {
    diagnose(run, *run.lint(measure_compared(*sampled, job.settings)));
  }
}

void run_stages(Run& run) {
  const Job& job = run.job();
  if (job.model.attachments.lacks_model) {
    run.take_attachments();
    return;
  }
  const bool takes_graphs = job.task == Task::check;
  const Bytes file = content_of(job.model, takes_graphs);
  if (takes_graphs && is_source_graph(file)) {
    run.lint(read_source_graph(file, job.model.path));
  } else if (job.task == Task::check) {
    check_model(run, file);
  } else if (job.task == Task::fix) {
    fix_model(run, file);
  } else {
    compare_models(run, file);
  }
}

}  // namespace

Outcome run_once(const Job& job, const Progress& progress) {
  const std::string& path = job.model.path;
  Run run(job, progress);
  try {
    check_conflicts(job.task, job.options, job.settings);
    run_stages(run);
    const Finished finished = run.lint_gate();
    return run.finish(finished, job.is_trial ? Written{} : write_outputs(run, finished));
  } catch (const OperatorError& error) {
    return run.abort(
        fmt::format("{}: {}. This is a limit of tqlint, not a fault of the model", path, error.what()));
  } catch (const Error& error) {
    return run.abort(error.what());
  } catch (const ResourceError& error) {
    return run.abort(fmt::format("{}: {}", path, error.what()));
  } catch (const std::bad_alloc&) {
    return run.abort(fmt::format("{}: there is not enough memory to run it", path));
  }
}

Outcome run_job(Job job, const Progress& progress) {
  if (job.task == Task::fix) {
    job.settings.fix = true;
    job.settings.evaluation.clear();
  }
  Outcome outcome = run_once(job, progress);
  outcome.report.next =
      find_next_step(job, outcome.report, [&](const Job& trial) { return run_once(trial, progress).report; });
  write_graph(job.settings, outcome.report);
  return outcome;
}

}  // namespace tqlint
