#pragma once

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "dataset/stand_ins.h"
#include "extract/extract.h"
#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// Brings the user's data to the model that is quantized: through what was cut off its start, and with its
/// state fed back. The subject's samples are kept in step with `Subject::prepared`.
class Intake {
 public:
  using Sources = std::vector<Named<std::string>>;

  Intake(const Settings& settings, Subject& subject, Report& report)
      : settings_(settings), subject_(subject), report_(report) {}

  void use(StandIns stand_ins) { stand_ins_ = std::move(stand_ins); }

  /// Makes the cut that the user asked for, if any, and checks the names that options give to ports.
  void cut(std::vector<Finding>& findings);

  /// Opens the data for the model as it is now. Only the first call reports what was mended.
  void open(const Sources& calibration, const Sources& evaluation);

  /// Runs the float model over the recordings, once, to learn its state at each step. Throws OperatorError.
  void feed_state();

  /// Keeps normalizations at the model's ends out of int8. Returns the tensors of those that stay in the
  /// model, in float. Throws OperatorError.
  std::set<Place> standardize();

  /// The trained ranges of the inputs that a cut made.
  std::map<Place, Pin> pins_from_head() const;

  /// Tells each set of samples how the model's outputs are used.
  void describe_usage();

  /// Writes what was cut off, if that was asked for.
  void save_pieces() const;

 private:
  struct CutModel {
    Model whole;
    Pieces pieces;
    bool is_fed_directly = false;  ///< The data is for the body's inputs, so the head does not run.
    std::array<std::optional<size_t>, 2> labelled_outputs;  ///< Of the whole, for each of `sets()`.
  };

  std::array<std::vector<Samples>*, 2> sets() { return {&subject_.calibration, &subject_.evaluation}; }
  std::vector<Samples> open_on(const Model& model, const std::string& option, const Sources& sources,
                               std::span<const Samples> calibration, std::vector<Fix>& fixes) const;
  void pass_through_head();

  const Settings& settings_;
  Subject& subject_;
  Report& report_;
  StandIns stand_ins_;
  std::optional<CutModel> cut_;
  bool was_opened_ = false;
  bool is_state_fed_ = false;
};

}  // namespace tqlint
