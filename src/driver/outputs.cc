#include "driver/outputs.h"

#include <fmt/ranges.h>

#include "base/files.h"
#include "base/text.h"
#include "board/c_array.h"
#include "board/self_test.h"
#include "driver/import.h"
#include "driver/report_files.h"
#include "driver/saved_samples.h"
#include "graphdef/graph.h"
#include "measure/damage.h"
#include "model/edit.h"
#include "model/write.h"
#include "options/products.h"
#include "options/saved_configuration.h"
#include "rules/source/commands.h"
#include "rules/support/evidence.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// Writes the file of `-o` as it is, or as a C array if its name asks for one.
void save_model(Run& run, const Prepared& stage, const Bytes& file, const std::optional<Fit>& fit) {
  const std::string& path = run.settings().output;
  if (is_c_array(path)) {
    std::vector<Samples> data;
    if (const auto& sampled = run.stages().as<Sampled>()) {
      data = sampled->calibration;
      data.insert(data.end(), sampled->evaluation.begin(), sampled->evaluation.end());
    }
    const EmbeddedModel embedded{file, fit ? &*fit : nullptr, stage.edits.moved_scalings,
                                 class_names(stage.prepared, data, run.settings().preprocessing.classes)};
    write_text(path, c_array_of(embedded, path));
    if (fit && !fit->resolver.empty() && traits_of(stage.config.device).accelerator) {
      run.remark(
          fmt::format("The array in {} has not been through Vela, which its resolver needs. Write a .tflite "
                      "file too, compile that with Vela, and link the result in place of the array.",
                      path));
    }
  } else if (!path.empty()) {
    write_file(path, file.view());
  }
}

void save_self_test(Run& run, const Measured& stage) {
  const std::string& path = run.settings().save_self_test;
  if (path.empty()) {
    return;
  }
  const SelfTest test =
      make_self_test(stage.prepared, *stage.deployed, stage.measured_on, stage.edits.moved_scalings,
                     rounding_of(stage.config.device), stage.workers);
  write_file(path, self_test_file(test, path).view());
  run.remark(fmt::format("Saved a self-test of {} ({}) to {}.", counted(test.numbers.size(), "sample"),
                         fmt::join(test.numbers, ", "), path));
  if (const auto loose = std::ranges::find_if(test.ports, &SelfTestPort::is_loose);
      loose != test.ports.end()) {
    run.remark(fmt::format(
        "The self-test may pass wrong answers, since the tolerance of {:g} for '{}' is over a quarter of its "
        "range. If the board has the reference kernels and the output is an integer, set that "
        "tolerance to 0 in {}.",
        loose->tolerance, loose->label, path));
  }
}

void save_pieces(Run& run, const Prepared& stage) {
  const auto save = [&](const std::string& path, const std::optional<Model>& piece, Product product) {
    if (!path.empty() && piece) {
      write_file(path, write_model(marked_as(product, *piece)).view());
      run.remark(fmt::format("Saved the {} as a float model, in {}.",
                             product == Product::head ? "head" : "tail", path));
    }
  };
  if (const auto& extraction = stage.edits.extraction) {
    save(run.settings().save_head, extraction->head, Product::head);
    save(run.settings().save_tail, extraction->tail, Product::tail);
  }
}

Bytes float_file_of(const Prepared& stage) {
  Model model = stage.prepared;
  // A model that needed nothing keeps its indices, and the memory plan that goes by them.
  if (stage.edits.changes_graph() || operator_places(model) != operator_places(stage.model)) {
    remove_unused_tensors(model);
  }
  return write_model(marked_as(Product::repaired, std::move(model)));
}

Written write_quantized(Run& run, const Measured& stage) {
  const Settings& settings = run.settings();
  // It comes first, since it may be refused.
  if (const std::string& path = settings.save_configuration; !path.empty()) {
    write_text(path, configuration_for(settings, stage.prepared, stage.optimized->widened));
    run.remark(fmt::format("Saved the configuration to {}, for --config.", path));
  }
  save_self_test(run, stage);
  save_pieces(run, stage);
  save_model(run, stage, stage.deployed->file, stage.deployed->fit);
  const bool has_own_float_model = stage.edits.changes_graph() || settings.extracts_subgraph();
  return {stage.deployed->file,
          settings.output.empty() && has_own_float_model ? float_file_of(stage) : Bytes(), settings.output};
}

Written write_repaired(Run& run, const Prepared& stage) {
  if (!run.settings().data.empty() && !run.stages().as<Optimized>()) {
    run.remark(
        "The model was not tuned on the data: an error stopped that, though it is ignored or in the "
        "baseline.");
  }
  save_pieces(run, stage);
  if (stage.edits.fixes.empty()) {
    run.remark("There was nothing to repair.");
  }
  const Bytes file = float_file_of(stage);
  save_model(run, stage, file, std::nullopt);
  return {.repaired = file, .path = run.settings().output};
}

/// A frozen graph or a SavedModel is only linted. Its errors matter more than that it was not quantized.
void refuse_to_quantize(Run& run, const SourceGraph& graph) {
  const std::string why = printable(
      fmt::format("{}: only a .tflite file can be quantized; pass the float one that this writes: {}",
                  graph.path, convert_command(graph)));
  if (!run.verdict().has_error) {
    throw Error(why);
  }
  run.remark(why);
}

}  // namespace

void save_samples(Run& run, const Sampled& sampled) {
  const Settings& settings = run.settings();
  if (!settings.save_samples.empty() && sampled.fits()) {
    write_samples(sampled.calibration.empty() ? sampled.evaluation : sampled.calibration, settings,
                  run.job().model.path);
    run.remark(fmt::format("Saved the first samples in {}.", settings.save_samples));
  }
}

void save_ranges(Run& run, const Calibrated& untuned, const Measured& measured) {
  const std::string& path = run.settings().save_ranges;
  if (path.empty()) {
    return;
  }
  const bool is_tuned = !measured.optimized->tuned_on.empty();
  // A budget accepts a loss only for the run that sets it.
  const bool is_damaged = !find_damage(measured.measurements, measured.budget).empty() ||
                          !find_damage(measured.measurements, {}).empty();
  const Layout& layout = measured.deployed->layout.value();
  const auto vouches = [&](const SavedRanges& file) { return file.vouches_for(measured.prepared, layout); };
  const bool is_in_doubt = measured.measured_on.empty() ? !std::ranges::all_of(untuned.merged_files, vouches)
                                                        : !run.has_checked("accuracy-loss") ||
                                                              measured.distinct_samples < fewest_to_judge;
  write_text(path,
             ranges_to_json(untuned.prepared, untuned.ranges, is_tuned || is_damaged || is_in_doubt, layout));
  run.remark(fmt::format("Saved the ranges to {}.", path));
}

std::optional<Written> write_outputs(Run& run, const Finished& finished) {
  const Settings& settings = run.settings();
  const auto& graph = run.stages().as<SourceGraph>();
  const auto& prepared = run.stages().as<Prepared>();
  const auto& measured = run.stages().as<Measured>();
  const bool has_run = measured && !measured->failure;
  if (graph && (settings.has_ranges() || asks_for_model(settings))) {
    refuse_to_quantize(run, *graph);
  }
  // A self-test of a compared file serves to find out what is wrong with it, so no error blocks it.
  if (run.job().task == Task::compare && has_run) {
    save_self_test(run, *measured);
    return Written{};
  }
  if (!prepared || run.is_blocked(finished)) {
    return std::nullopt;
  }
  if (run.job().task == Task::fix) {
    return write_repaired(run, *prepared);
  }
  const DeployedModel& deployed = *prepared->deployed;
  if (deployed.kind == DeployedModel::Kind::linted && !prepared->wants_quantizing &&
      !settings.output.empty()) {
    save_model(run, *prepared, deployed.file, deployed.fit);
    return Written{.path = settings.output};
  }
  return has_run ? std::optional(write_quantized(run, *measured)) : std::nullopt;
}

}  // namespace tqlint
