#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "driver/intake.h"
#include "driver/job.h"
#include "driver/optimizing.h"
#include "lint/engine.h"
#include "lint/resolve.h"
#include "lint/subject.h"

namespace tqlint {

/// One run's state, and the stages that advance it. Each stage adds its part to the subject and then runs its
/// rules. A stage throws Error if tqlint cannot do its job.
class Pipeline {
 public:
  Pipeline(Task task, const Settings& settings, const Progress& progress);

  /// Reads and lints a frozen graph or a SavedModel, which no other stage takes.
  void lint_source(const ModelFile& file, bool wants_quantizing);

  /// Reads the float model.
  void read(const ModelFile& file);
  void take(const Handover& handover);  ///< Part of `read`, for when there is no model to read.
  void lint_graph(bool wants_quantizing);
  void cut() { intake_.cut(results_.findings); }
  void open_data(const std::vector<Named<std::string>>& calibration,
                 const std::vector<Named<std::string>>& evaluation);
  void repair(bool will_quantize);

  /// Settles how the data runs through the model as it now is. False if it does not fit, or does not run.
  bool bind_data();

  void assign_types();
  void lint_quantized_file();  ///< In place of `assign_types`, if the user's file is quantized.
  void lint_data();

  /// These return false if an operator stopped the run, which is then a finding.
  bool calibrate_ranges();
  bool measure_quantized();

  void tune_float_model();
  void quantize();
  void adopt_quantized(const ModelFile& file);
  void open_captures();

  /// Judges the run against its baseline and suppressions, once: before the write, or wherever it stopped.
  void lint_gate();

  /// Whether an error that the user has not forced past stops quantizing, and whether one, or a
  /// question that went unanswered, blocks the write.
  bool is_stopped() const;
  bool is_blocked() const;

  void save_ranges();  ///< Once it is known what they gave.
  void write();
  void write_float_model();
  void write_given_file();  ///< As a C array.
  void write_self_test();
  void remark(std::string text) { outcome_.report.remarks.push_back(std::move(text)); }
  const Subject& subject() const { return subject_; }

  /// Ends the run. `error` is why tqlint could not do its job, if it could not.
  Outcome finish(const std::string& path, std::string error);

 private:
  void lint(Stage stage);
  Verdict verdict_so_far() const;
  std::vector<Unanswered> questions_left() const;
  std::vector<Unanswered> missing_files() const;
  bool has_graph_fixes() const;
  bool has_usable_data() const;
  bool try_running(std::span<const Samples> samples, const std::function<void()>& run);

  /// As `measure_quantized`, these return false if an operator stopped the run.
  bool take_measurements();

  /// A few held-out samples can miss a loss. If all the samples together show it, their figures stand.
  bool confirm_on_all_samples();

  /// Runs the rules that look at the quantized model, and settles what was suspected of damage.
  void find_causes();

  Task task_;
  const Settings& settings_;
  Subject subject_;
  LintResults results_;
  bool has_run_gate_ = false;
  bool has_written_ = false;
  bool has_saved_ranges_ = false;
  Outcome outcome_;
  Intake intake_;
  Model unrepaired_;                     // `Subject::prepared` before its repairs.
  std::set<Place> float_tensors_;        // Those that a repair keeps on the float side of a port.
  std::pair<Model, Ranges> calibrated_;  // For --save-ranges: before tuning changes both.
  std::vector<Unanswered> unanswered_;   // Those that only a stage can see.
  std::string given_path_;
  Bytes given_file_;
  Bytes quantized_file_;
  Optimized optimized_;
};

}  // namespace tqlint
