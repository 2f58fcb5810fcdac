#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "dataset/spread.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "measure/usage.h"
#include "model/width.h"
#include "rules/support/evidence.h"
#include "rules/support/outliers.h"
#include "rules/support/suspects.h"
#include "runtime/failure.h"
#include "runtime/session.h"
#include "simd/statistics.h"

namespace tqlint::range_clipping_rule {
namespace {

constexpr size_t most_held_out = 16;
constexpr double least_clipping_db = 13;

std::string outlier_help(const Outliers& outliers, TensorType type) {
  const std::string_view wider = type == TensorType::INT8 ? ", or use --activations int16" : "";
  if (!outliers.are_few) {
    return fmt::format(
        "If the others are only pauses, nothing is wrong. If they matter, pass them alone as --eval to see "
        "what they lose. Then bring all the samples to the same units{}.",
        wider);
  }
  return fmt::format(
      "Look at {0}, and fix or drop {0} if corrupt or in other units. If such values are real, "
      "clip them in the application too{1}.",
      outliers.samples.size() == 1 ? "it" : "them", wider);
}

/// A heavy tail is often real, and the verdict shows whether it does damage. So it does for many loud
/// samples, except at an output that is judged by its signal.
bool is_left_to_measurement(const Calibrated& stage, const Outliers& outliers) {
  const std::shared_ptr<const Usage>& usage = stage.calibration[outliers.samples.front().entry].usage;
  return outliers.are_few ? !outliers.stand_apart
                          : usage && std::ranges::none_of(usage->formats.outputs, is_judged_by_signal,
                                                          &OutputFormat::kind);
}

Finding outlier_finding(const Calibrated& stage, const Outliers& outliers) {
  const auto position = [&](const SampleRange& seen) {
    return stage.calibration[seen.entry].data->position(seen.sample);
  };
  std::vector<std::string> numbers;
  for (const SampleRange& seen : outliers.samples) {
    numbers.push_back(std::to_string(position(seen).number));
  }
  const bool is_one = numbers.size() == 1;
  const TensorType type =
      stage.config.scheme.is_dynamic() ? TensorType::INT8 : stage.config.scheme.activations;
  const int levels = 1 << element_bits(type);
  Finding finding{
      .severity = Severity::warning,
      .message = fmt::format(
          "{} {} {} the range of {} to {}, which is {:.0f} times that of a usual sample ({})",
          is_one ? "sample" : "samples", listed_briefly(numbers, 10), is_one ? "stretches" : "stretch",
          tensor_text(stage, outliers.tensor), range_text(outliers.samples.front().range), outliers.stretch(),
          range_text(outliers.usual)),
      .detail = fmt::format(". A usual sample gets only {} of the {} {} levels",
                            std::lround(std::max(levels / outliers.stretch(), 1.0)), levels, name_of(type)),
      .help = outlier_help(outliers, type),
      .location = location_of(stage, outliers.tensor),
  };
  if (outliers.stretched > 1) {
    finding.detail += fmt::format("; likewise at {}", counted(outliers.stretched - 1, "later tensor"));
  }
  finding.location.file = position(outliers.samples.front()).file;
  finding.location.sample = position(outliers.samples.front()).number;
  finding.superseded_by = anywhere({"nan-calib"});
  finding.predicts_damage = is_left_to_measurement(stage, outliers);
  finding.causes["outliers"] = 1;
  return finding;
}

/// What the calibrated ranges cut off other samples.
class ClippingMeter final : public Observer {
 public:
  struct Sums {
    double signal = 0;
    double clipped = 0;
    Range range;
    size_t worst_sample = 0;
    double worst_clipped = 0;

    double db() const { return 10 * std::log10(signal / clipped); }
  };

  ClippingMeter(const Model& model, const Ranges& ranges) : sums(model), ranges_(ranges) {}

  void on_tensor(Place tensor, const Value& value) override {
    if (value.type != TensorType::FLOAT32) {
      return;
    }
    const std::span<const float> values = value.as<const float>();
    const simd::Extent extent = simd::extent_of(values.data(), values.size());
    if (!extent.all_finite) {
      return;
    }
    Range held = ranges_.tensors[tensor];
    held.include({0, 0});
    double clipped = 0;
    if (extent.low < held.low || extent.high > held.high) {
      for (const float x : values) {
        const double excess = double{x} - std::clamp(x, held.low, held.high);
        clipped += excess * excess;
      }
    }
    Sums& total = sums[tensor];
    total.signal += simd::error_sums(values.data(), values.data(), values.size()).signal;
    total.clipped += clipped;
    total.range.include({extent.low, extent.high});
    if (clipped > total.worst_clipped) {
      total.worst_clipped = clipped;
      total.worst_sample = sample;
    }
  }

  PerTensor<Sums> sums;
  size_t sample = 0;  ///< That is running.

 private:
  const Ranges& ranges_;
};

std::optional<Finding> clipped_evaluation(const Calibrated& stage, const Samples& samples,
                                          std::span<const Place> tensors) {
  const Dataset& data = *samples.data;
  if (std::ranges::any_of(data.feeds(), &Feed::carried)) {
    return std::nullopt;  // Samples picked from a stream lack their state.
  }
  ClippingMeter meter(stage.prepared, stage.ranges);
  const size_t count = std::min(most_held_out, data.size());
  try {
    const Program program(stage.prepared, samples.entry.subgraph, input_shapes(data),
                          litert_reference_rounding);
    Session session(program);
    for (size_t i = 0; i < count; ++i) {
      meter.sample = spread_index(i, count, data.size());
      session.run_sample(meter.sample, data.sample(meter.sample), meter);
    }
  } catch (const OperatorError&) {
    return std::nullopt;  // Measurement meets the same failure, and kernel-failure reports it.
  }

  const auto is_clipped = [&](Place tensor) {
    return meter.sums[tensor].clipped > 0 && meter.sums[tensor].db() < least_clipping_db;
  };
  const auto first = std::ranges::find_if(tensors, is_clipped);
  if (first == tensors.end()) {
    return std::nullopt;
  }
  const ClippingMeter::Sums& sums = meter.sums[*first];
  const Dataset::Position worst = data.position(sums.worst_sample);
  Finding finding{
      .severity = Severity::warning,
      .message = fmt::format("the --eval data drives {} to {}, but its calibrated range is {}",
                             tensor_text(stage, *first), range_text(sums.range),
                             range_text(stage.ranges.tensors[*first])),
      .detail =
          fmt::format(". Clipping alone lowers that tensor's SQNR to {:.1f} dB over {}, and is worst on "
                      "sample {}",
                      sums.db(), counted(count, "sample"), worst.number),
      .help =
          "Check that --data and --eval are preprocessed in the same way. If they are, add such samples to "
          "the calibration data.",
      .location = location_of(stage, *first),
  };
  finding.location.file = worst.file;
  finding.location.sample = worst.number;
  return finding;
}

/// A sigmoid at an output whose input was never above zero.
std::optional<Finding> capped_score(const Calibrated& stage, const Samples& samples) {
  for (size_t output = 0; output < samples.entry.outputs.size(); ++output) {
    const Place op = last_operator(stage.prepared, prepared_output(stage, samples, output));
    if (!op.exists() || stage.prepared.op(op).code != OpCode::LOGISTIC) {
      continue;
    }
    const Place logits{op.subgraph, stage.prepared.op(op).input(0)};
    const Range range = stage.ranges.tensors[logits];
    if (!range.empty() && range.high <= 0 && rounded_tensors(stage).contains(logits)) {
      return Finding{
          .severity = Severity::warning,
          .message = fmt::format("once quantized, output {} can never exceed 0.5",
                                 in_quotes(samples.entry.outputs[output].name)),
          .detail = fmt::format(": over all {}, the input of its sigmoid stays in {}",
                                counted(samples.data->size(), "sample"), range_text(range)),
          .help =
              "The calibration data holds no positives. Add samples on which the model gives a high score.",
          .location = {.op = stage.prepared.op(op).origin, .tensor = stage.prepared.tensor(logits).origin},
      };
    }
  }
  return std::nullopt;
}

/// Ranges that are too narrow, though there were samples enough.
std::optional<Finding> narrow_ranges(const Calibrated& stage, std::span<const Place> tensors) {
  const auto are_few = [](const Samples& samples) { return samples.data->size() < fewest_to_judge; };
  if (std::ranges::any_of(stage.calibration, are_few)) {
    return std::nullopt;
  }
  for (const Samples& samples : stage.calibration) {
    if (std::optional<Finding> finding = capped_score(stage, samples)) {
      return finding;
    }
  }
  for (const Samples& samples : stage.evaluation) {
    if (std::optional<Finding> finding = clipped_evaluation(stage, samples, tensors)) {
      return finding;
    }
  }
  return std::nullopt;
}

std::vector<Finding> check(const Calibrated& stage) {
  std::vector<Finding> findings;
  if (const std::optional<Outliers> outliers = calibration_outliers(stage)) {
    findings.push_back(outlier_finding(stage, *outliers));
  }
  if (std::optional<Finding> finding = narrow_ranges(stage, scale_setting_tensors(stage))) {
    finding->superseded_by =
        anywhere({"calib-dtype", "nan-calib", "unrun-branch", "fake-calib", "preprocess-mismatch"});
    finding->causes["narrow range"] = 1;
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "range-clipping",
      .summary = "Ranges are set by outliers, or are too narrow",
      .page = {.detects =
                   "Calibration ranges that do not fit the real data:\n"
                   "\n"
                   "- Outlier samples have 8 times the range of a usual one, at an input or at a quarter of "
                   "the tensors. With the samples in order of their range, the usual one comes an eighth of "
                   "them after the last outlier. If they show at an input or at half of the tensors, up to "
                   "half of the samples can be outliers, and copies count "
                   "once. If the model is measured to be sound, this is only a note for a heavy tail, and "
                   "for many loud samples in a classifier.\n"
                   "- On the `--eval` data, clipping alone lowers a tensor's SQNR to under 13 dB.\n"
                   "- The input of a final sigmoid never rises above 0, so the quantized score can never "
                   "exceed 0.5.\n"
                   "\n"
                   "A range 8 times too wide wastes three of the eight bits. The other limits are chosen "
                   "defaults. At 13 dB, the error from clipping is 22% of the signal.",
               .hurts = "A range runs from the lowest to the highest value that calibration saw. One outlier "
                        "leaves the other samples only a few levels. Values beyond the range are clipped, so "
                        "a score stops at a ceiling.",
               .example =
                   "One image of 0..255 among images of 0..1, or a detector calibrated on empty scenes.",
               .remedy = "Drop corrupt samples, and include positives and real extremes."},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::range_clipping_rule
