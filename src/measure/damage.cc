#include "measure/damage.h"

#include <algorithm>
#include <cmath>

namespace tqlint {
namespace {

double share(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// The share of a few boxes is mostly chance.
constexpr size_t fewest_boxes = 20;

/// So is the overlap of a few pixels, which may all lie at the threshold.
constexpr size_t fewest_pixels = 100;

/// A class in fewer samples may be a stray guess of the float model, which any noise changes.
constexpr size_t fewest_samples_of_class = 5;

/// Where the float model only guesses between classes, the recall that one loses goes to the others. A gain
/// is a share of the larger class, so that neither a common class nor a rare one makes up for a loss with
/// ease.
double recall_gained_from(int64_t number, const OutputMeasurement& output) {
  double gained = 0;
  for (const auto& [other, answers] : output.classes) {
    if (const auto found = answers.gained_from.find(number); found != answers.gained_from.end()) {
      gained += share(found->second, std::max(answers.samples, output.classes.at(number).samples));
    }
  }
  return gained;
}

/// Pixels are not independent, so those of a class must nearly all be lost. Of the samples of a label it is
/// half, chance aside, unless the float model hardly finds that class either.
bool is_lost(int64_t number, const OutputMeasurement& output) {
  const ClassAnswers& answers = output.classes.at(number);
  if (output.kind == OutputKind::mask) {
    return answers.count >= fewest_pixels && answers.samples >= fewest_samples_of_class &&
           share(answers.kept, answers.count) < 0.1;
  }
  const double recall_lost = share(answers.count - answers.kept, answers.samples);
  return answers.count >= 2 * fewest_samples_of_class &&
         share(answers.kept, answers.count) < 0.5 - (1 / std::sqrt(static_cast<double>(answers.count))) &&
         recall_lost >= 0.1 && recall_lost >= 2 * recall_gained_from(number, output);
}

/// McNemar's test: rounding flips some answers each way, and a real loss flips clearly more the wrong way.
bool beyond_chance(const Predictions& predictions) {
  const auto lost = static_cast<double>(predictions.lost);
  const auto gained = static_cast<double>(predictions.gained);
  return lost - gained > 2 * std::sqrt(lost + gained);
}

/// Noise changes some close calls in any model, so the agreement must lie two deviations under its limit.
bool clearly_disagrees(const Predictions& predictions) {
  const double variance =
      least_top1_agreement * (1 - least_top1_agreement) / static_cast<double>(predictions.count);
  return share(predictions.agreed, predictions.count) < least_top1_agreement - (2 * std::sqrt(variance));
}

double least_share(OutputKind kind) {
  return kind == OutputKind::detection ? least_surviving_boxes : least_agreement;
}

/// Signal and noise mean little for integers and for chosen boxes.
bool is_judged_by_share(const OutputMeasurement& output) {
  return output.is_selection
             ? output.kind == OutputKind::detection && output.predictions.count >= fewest_boxes
             : output.holds_integers && output.predictions.count > 0;
}

bool loses_predictions(const OutputMeasurement& output, const Budget& budget) {
  const Predictions& predictions = output.predictions;
  const std::optional<double> drop = drop_points(output);
  if (!drop) {
    return false;
  }
  if (budget.max_drop_points) {
    return *drop > *budget.max_drop_points;
  }
  if (output.metric.count > 0 && *drop > most_drop_points) {
    return true;
  }
  const bool has_own_limit = output.holds_integers || predictions.labelled > 0;
  if (lost_class(output) && output.metric.count == 0 && (has_own_limit || !budget.min_sqnr_db)) {
    return true;
  }
  if (is_judged_by_share(output)) {
    return share(predictions.agreed, predictions.count) < least_share(output.kind);
  }
  if (predictions.labelled > 0) {
    return *drop > most_drop_points && beyond_chance(predictions);
  }
  // A budget in decibels accepts the close calls that so much noise changes.
  if (output.metric.count > 0 || budget.min_sqnr_db) {
    return false;
  }
  // The scores of the background can give a fair SQNR though every object is lost.
  if (output.kind == OutputKind::mask) {
    return predictions.count >= fewest_pixels && share(predictions.agreed, predictions.count) < least_iou;
  }
  return output.kind == OutputKind::classes && clearly_disagrees(predictions);
}

double agreement_db(const Predictions& predictions, OutputKind kind) {
  // Half a wrong answer keeps the figure finite when there is none.
  const double wrong = std::max(static_cast<double>(predictions.count - predictions.agreed), 0.5);
  const double allowed = (1 - least_share(kind)) * static_cast<double>(predictions.count);
  return least_sqnr_db + (10 * std::log10(allowed / wrong));
}

Quality worst_figure_of(const OutputMeasurement& output, const Budget& budget) {
  Quality quality{.predictions = output.predictions,
                  .kind = output.kind,
                  .is_share = is_judged_by_share(output) && !budget.min_sqnr_db};
  if (quality.is_share) {
    quality.db = agreement_db(output.predictions, output.kind);
    return quality;
  }
  quality.db = output.is_selection ? exact_db : output.deviation.centred_sqnr_db();
  for (const PartMeasurement& part : output.parts) {
    if (part.deviation.centred_sqnr_db() < quality.db) {
      quality.db = part.deviation.centred_sqnr_db();
      quality.part = part.name;
    }
  }
  return quality;
}

std::optional<double> overall_drop_points(const OutputMeasurement& output) {
  const Predictions& predictions = output.predictions;
  if (const MetricSums& metric = output.metric; metric.count > 0) {
    return 100 * (metric.in_float - metric.quantized) / static_cast<double>(metric.count);
  }
  if (predictions.labelled > 0) {
    return 100 *
           (share(predictions.lost, predictions.labelled) - share(predictions.gained, predictions.labelled));
  }
  if (const std::optional<double> cosine = output.similarity.mean_cosine()) {
    return 100 * (1 - *cosine);
  }
  return predictions.count > 0
             ? std::optional(100 * share(predictions.count - predictions.agreed, predictions.count))
             : std::nullopt;
}

}  // namespace

std::optional<int64_t> lost_class(const OutputMeasurement& output) {
  std::optional<int64_t> worst;
  double least_kept = 1;
  for (const auto& [number, answers] : output.classes) {
    if (output.classes.size() > 1 && is_lost(number, output) &&
        share(answers.kept, answers.count) < least_kept) {
      worst = number;
      least_kept = share(answers.kept, answers.count);
    }
  }
  return worst;
}

std::optional<double> drop_points(const OutputMeasurement& output) {
  const std::optional<double> drop = overall_drop_points(output);
  if (const std::optional<int64_t> lost = lost_class(output); lost && drop && output.metric.count == 0) {
    const ClassAnswers& answers = output.classes.at(*lost);
    return std::max(*drop, 100 * share(answers.count - answers.kept, answers.count));
  }
  return drop;
}

Quality quality_of(const OutputMeasurement& output, const Budget& budget) {
  Quality quality = worst_figure_of(output, budget);
  for (const OutputMeasurement& replicate : output.jackknife) {
    quality.jackknife.push_back(worst_figure_of(replicate, budget).db);
  }
  return quality;
}

double limit_db(const Budget& budget) {
  return budget.min_sqnr_db.value_or(least_sqnr_db);
}

std::vector<Damage> find_damage(const Measurements& measurements, const Budget& budget) {
  std::vector<Damage> found;
  for (size_t i = 0; i < measurements.outputs.size(); ++i) {
    const OutputMeasurement& output = measurements.outputs[i];
    const Quality quality = quality_of(output, budget);
    const Damage damage{.output = i,
                        .to_predictions = loses_predictions(output, budget),
                        .to_signal = !quality.is_share && quality.db < limit_db(budget)};
    if (output.is_judged && (damage.to_predictions || damage.to_signal)) {
      found.push_back(damage);
    }
  }
  return found;
}

}  // namespace tqlint
