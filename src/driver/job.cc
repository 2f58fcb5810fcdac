#include "driver/job.h"

#include <array>
#include <new>

#include "base/memory.h"
#include "driver/pipeline.h"
#include "graphdef/read.h"
#include "model/fake_quantization.h"
#include "model/foreign.h"
#include "model/quantized.h"
#include "options/conflicts.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

bool asks_for_model(const Settings& settings) {
  return settings.needs_model || !settings.output.empty() || !settings.evaluation.empty();
}

/// A frozen graph or a SavedModel is linted, whatever else was asked for.
void run_source_check(Pipeline& pipeline, const ModelFile& model, const Settings& settings) {
  Settings without_output = settings;
  without_output.output.clear();
  check_usage(without_output, std::array{graph_file_of(model.path)});
  pipeline.lint_source(model, settings.has_ranges() || asks_for_model(settings));
}

/// Every stage that can still run does run, so that one run shows all the causes.
void run_check(Pipeline& pipeline, const ModelFile& model, const Settings& settings) {
  check_usage(settings, std::array{model.path});
  if (model.handover.lacks_model) {
    pipeline.take(model.handover);
    return;
  }
  pipeline.read(model);
  const bool is_quantized = first_quantized_operator(pipeline.subject().model).exists();
  const bool wants_quantizing =
      settings.has_ranges() || (asks_for_model(settings) && is_quantization_aware(pipeline.subject().model));
  if (!wants_quantizing) {
    check_usage_without_ranges(settings, is_quantized);
  }
  pipeline.lint_graph(wants_quantizing);
  pipeline.cut();
  if (is_quantized) {
    pipeline.lint_quantized_file();
    pipeline.lint_gate();
    if (!wants_quantizing && !settings.output.empty() && !pipeline.is_blocked()) {
      pipeline.write_given_file();
    }
    return;
  }
  pipeline.open_data(settings.data, settings.evaluation);
  if (settings.fix) {
    pipeline.repair(true);
  }
  pipeline.assign_types();
  const bool is_bound = pipeline.bind_data();
  pipeline.lint_data();
  if (!wants_quantizing) {
    return;
  }
  if (const std::vector<std::string>& unknown = pipeline.subject().model.unknown_fields; !unknown.empty()) {
    fail("{}: it holds {}, which is newer than this tqlint and would be lost", model.path, unknown.front());
  }
  if (!is_bound || !pipeline.calibrate_ranges()) {
    return;
  }
  if (pipeline.is_stopped()) {
    return;
  }
  pipeline.quantize();
  const bool is_measured = pipeline.measure_quantized();
  pipeline.save_ranges();
  if (!is_measured) {
    return;
  }
  pipeline.lint_gate();
  if (!pipeline.is_blocked()) {
    pipeline.write();
  }
}

void run_fix(Pipeline& pipeline, const ModelFile& model, const Settings& settings) {
  check_fix_usage(settings, model.path);
  pipeline.read(model);
  if (first_quantized_operator(pipeline.subject().model).exists()) {
    fail("{} is quantized; fix takes a float model", model.path);
  }
  pipeline.lint_graph(false);
  pipeline.cut();
  pipeline.open_data(settings.data, {});
  pipeline.repair(false);
  pipeline.assign_types();
  const bool is_bound = pipeline.bind_data();
  pipeline.lint_data();
  if (!settings.data.empty() && is_bound && pipeline.calibrate_ranges() && !pipeline.is_stopped()) {
    pipeline.tune_float_model();
  } else if (!settings.data.empty() && !pipeline.is_blocked()) {
    pipeline.remark(
        "The model was not tuned on the data: an error stopped that, though it is ignored or in the "
        "baseline.");
  }
  pipeline.lint_gate();
  if (!pipeline.is_blocked()) {
    pipeline.write_float_model();
  }
}

void run_compare(Pipeline& pipeline, const ModelFile& original, const ModelFile& quantized,
                 const Settings& settings) {
  check_compare_usage(settings);
  pipeline.read(original);
  if (first_quantized_operator(pipeline.subject().model).exists()) {
    fail("{} is quantized; compare takes the float model first", original.path);
  }
  pipeline.cut();
  pipeline.adopt_quantized(quantized);
  pipeline.open_data({}, settings.data.empty() ? settings.evaluation : settings.data);
  const bool is_bound = pipeline.bind_data();
  pipeline.lint_data();
  if (!is_bound) {
    return;
  }
  pipeline.open_captures();
  if (pipeline.measure_quantized()) {
    pipeline.write_self_test();
  }
}

Outcome run(Task task, const std::string& path, const Settings& settings, const Progress& progress,
            const std::function<void(Pipeline&)>& stages) {
  Pipeline pipeline(task, settings, progress);
  std::string error;
  try {
    stages(pipeline);
    pipeline.lint_gate();
  } catch (const OperatorError& caught) {
    error = fmt::format("{}: {}. This is a limit of tqlint, not a fault of the model", path, caught.what());
  } catch (const Error& caught) {
    error = caught.what();
  } catch (const ResourceError& caught) {
    error = fmt::format("{}: {}", path, caught.what());
  } catch (const std::bad_alloc&) {
    error = fmt::format("{}: there is not enough memory to run it", path);
  }
  return pipeline.finish(path, std::move(error));
}

}  // namespace

Outcome check(const ModelFile& model, const Settings& settings, const Progress& progress) {
  return run(Task::check, model.path, settings, progress, [&](Pipeline& pipeline) {
    if (model.handover.lacks_model) {
      run_check(pipeline, model, settings);
      return;
    }
    // A pipe can be read only once.
    const Bytes content = model.content ? *model.content : map_model_file(graph_file_of(model.path));
    (is_source_graph(content) ? run_source_check : run_check)(pipeline, {model.path, content, model.handover},
                                                              settings);
  });
}

Outcome fix(const ModelFile& model, const Settings& settings, const Progress& progress) {
  Settings fixing = settings;
  fixing.fix = true;
  fixing.evaluation.clear();
  return run(Task::fix, model.path, fixing, progress,
             [&](Pipeline& pipeline) { run_fix(pipeline, model, fixing); });
}

Outcome compare(const ModelFile& original, const ModelFile& quantized, const Settings& settings,
                const Progress& progress) {
  Outcome outcome = run(Task::compare, original.path, settings, progress,
                        [&](Pipeline& pipeline) { run_compare(pipeline, original, quantized, settings); });
  outcome.report.compared = quantized.path;
  return outcome;
}

}  // namespace tqlint
