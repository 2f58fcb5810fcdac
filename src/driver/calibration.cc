#include "driver/calibration.h"

#include "driver/samples.h"
#include "driver/usage.h"
#include "quantize/calibrate.h"
#include "quantize/plan.h"

namespace tqlint {
namespace {

/// Saved ranges and trained ones may leave out tensors that calibration never would.
void require_ranges(const Calibrated& stage) {
  const Layout& layout = stage.layout();
  for (const ScaleGroup& group : layout.groups) {
    if (group.needs_range() && range_of(group, layout, stage.ranges).empty()) {
      const std::string_view source = stage.config.scheme.is_dynamic() ? "there is" : "training left";
      fail("{} no range for tensor '{}'; pass --data too",
           stage.merged_files.empty() ? source : "--ranges gives",
           layout.draft.tensor(group.members.front()).name);
    }
  }
}

}  // namespace

std::variant<Calibrated, RunFailure> calibrate_ranges(const Sampled& sampled, const Settings& settings) {
  Calibrated stage{sampled};
  try {
    stage.ranges = calibrate(stage.prepared, stage.calibration, stage.workers);
  } catch (const OperatorError& error) {
    return failure_of(error, stage.calibration);
  }
  settle_output_kinds(stage, stage.ranges.observations.get());
  for (const std::string& path : settings.ranges) {
    stage.merged_files.push_back(merge_saved_ranges(path, stage.prepared, stage.ranges));
  }
  if (stage.calibration.empty()) {
    require_ranges(stage);
  }
  return stage;
}

}  // namespace tqlint
