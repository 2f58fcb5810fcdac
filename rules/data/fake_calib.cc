#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "dataset/spread.h"
#include "lint/rule.h"
#include "rules/data/medium.h"
#include "rules/data/sources.h"
#include "rules/support/evidence.h"

namespace tqlint::fake_calib_rule {
namespace {

constexpr size_t enough_distinct = 100;
constexpr size_t fewest_values_to_differ = 8;  // A narrower row of a table may well recur.

constexpr size_t most_samples_examined = 32;
constexpr double enough_values = 1e5;
constexpr double fewest_values = 1000;
constexpr double noise_correlation = 0.03;
constexpr double standard_errors = 3;
constexpr double real_correlation = 0.5;  // One sample with this much decides it.
constexpr double uniform_kurtosis = 1.8;
constexpr double gaussian_kurtosis = 3;
constexpr double kurtosis_tolerance = 0.12;  // Relative.

constexpr std::string_view use_real_samples =
    "Calibrate on a few hundred real samples that cover all classes and conditions, prepared as the "
    "application will prepare them.";

Finding warning_at(const Feed& feed, const std::string& cause, std::string message, std::string_view help) {
  return {.severity = Severity::warning,
          .message = std::move(message),
          .help = std::string(help),
          .location = {.tensor = feed.port.tensor, .file = feed.file},
          .causes = {{cause, 1}}};
}

/// A setting or a mask may be the same for every sample, so beside inputs that vary only zeros are suspect.
std::optional<Finding> constant_input(const Calibrated& stage, const CalibratedEntry& entry, size_t input) {
  const Feed& feed = entry.samples.data->feeds()[input];
  const Place tensor = prepared_input(stage, entry.samples, input);
  const Range range = stage.ranges.observations->tensors[tensor].whole();
  const bool is_only_input = entry.samples.entry.inputs.size() == 1;
  const bool is_suspect = is_only_input || (range.low == 0 && element_count(feed.fed_shape.value()) > 1);
  if (range.low != range.high || !is_suspect) {
    return std::nullopt;
  }
  return warning_at(feed, "constant",
                    fmt::format("every value that {} gives input {} is {:g}", source_text(feed),
                                in_quotes(feed.port.name), range.low),
                    is_only_input ? use_real_samples
                                  : "Give the input the values that it has in real use. If it is a recurrent "
                                    "state, zeros cover only the first step.");
}

std::optional<Finding> repeated_samples(const CalibratedEntry& entry) {
  const Dataset& data = *entry.samples.data;
  const std::vector<size_t>& hashes = entry.observed.hashes;
  std::vector<size_t> sorted = hashes;
  std::ranges::sort(sorted);
  const auto distinct = static_cast<size_t>(std::ranges::unique(sorted).begin() - sorted.begin());
  size_t values = 0;
  for (const Shape& shape : input_shapes(data)) {
    values += element_count(shape);
  }
  const bool may_recur = values < fewest_values_to_differ && distinct > 1;
  if (2 * distinct > hashes.size() || distinct >= enough_distinct || may_recur) {
    return std::nullopt;
  }

  const auto copies_of = [&](size_t hash) { return std::ranges::count(hashes, hash); };
  std::vector<size_t> firsts;
  for (const size_t hash : std::span(sorted).first(distinct)) {
    firsts.push_back(std::ranges::find(hashes, hash) - hashes.begin());
  }
  std::ranges::sort(firsts);
  const size_t commonest =
      std::ranges::max(firsts, {}, [&](size_t first) { return copies_of(hashes[first]); });
  const Dataset::Position position = data.position(commonest);
  return Finding{
      .severity = Severity::warning,
      .message = distinct == 1 ? fmt::format("all {} are the same as sample {}",
                                             counted(hashes.size(), "sample"), position.number)
                               : fmt::format("only {} of the {} differ: sample {} comes {} times", distinct,
                                             counted(hashes.size(), "sample"), position.number,
                                             copies_of(hashes[commonest])),
      .help =
          "Look for a loop that restarts its iterator, as next(iter(dataset)) does, or for an array that was "
          "only partly filled.",
      .location = {.file = position.file, .sample = position.number},
      .causes = {{"copies", 1}},
  };
}

/// How values are spread, and how alike neighbours are. Each sample is centred on its own mean.
class Texture {
 public:
  explicit Texture(std::vector<size_t> axes) : axes_(std::move(axes)), products_(axes_.size()) {}

  void add(const Value& sample) {
    const std::span<const float> values = sample.as<const float>();
    const double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    const auto product = [mean](double a, double b) { return (a - mean) * (b - mean); };
    const auto sum_at_lag = [&](size_t lag, auto term) {
      return std::transform_reduce(values.begin() + lag, values.end(), values.begin(), 0.0, std::plus(),
                                   term);
    };
    squares_ += sum_at_lag(0, product);
    fourth_powers_ += sum_at_lag(0, [&](double a, double b) { return product(a, b) * product(a, b); });
    for (size_t i = 0; i < axes_.size(); ++i) {
      const size_t step = element_count(std::span(sample.shape).subspan(axes_[i] + 1));
      products_[i] += sum_at_lag(std::min(step, values.size()), product);
    }
    count_ += static_cast<double>(values.size());
  }

  double count() const { return count_; }

  /// Along the axis where it is strongest. This and `has_kurtosis` see no noise in flat or non-finite data.
  double correlation() const {
    const double strongest = std::ranges::max(products_, {}, [](double sum) { return std::abs(sum); });
    return std::abs(strongest) / squares_;
  }

  bool has_kurtosis(double wanted) const {
    return std::abs(fourth_powers_ * count_ / (squares_ * squares_) / wanted - 1) < kurtosis_tolerance;
  }

 private:
  std::vector<size_t> axes_;
  std::vector<double> products_;
  double squares_ = 0;
  double fourth_powers_ = 0;
  double count_ = 0;
};

std::optional<Finding> noise_input(const Dataset& data, size_t input) {
  const Feed& feed = data.feeds()[input];
  const Medium medium = medium_of(feed);
  if (medium.kind == Medium::Kind::other) {
    return std::nullopt;
  }
  Texture texture(medium.axes);
  const size_t examined = std::min(most_samples_examined, data.size());
  for (size_t i = 0; i < examined && (i < 4 || texture.count() < enough_values); ++i) {
    const Value sample = data.sample(spread_index(i, examined, data.size()))[input];
    if (sample.type != TensorType::FLOAT32) {
      return std::nullopt;
    }
    texture.add(sample);
    if (texture.correlation() > real_correlation) {
      return std::nullopt;
    }
  }
  // A series of embeddings or of whitened features is as Gaussian and as uncorrelated as noise.
  const bool is_uniform = texture.has_kurtosis(uniform_kurtosis);
  const bool is_gaussian = medium.kind != Medium::Kind::grid && texture.has_kurtosis(gaussian_kurtosis);
  if (texture.count() < fewest_values || !(is_uniform || is_gaussian) ||
      texture.correlation() >= noise_correlation + standard_errors / std::sqrt(texture.count())) {
    return std::nullopt;
  }
  return warning_at(
      feed, "noise",
      fmt::format(
          "{} gives input {} {} noise: neighbouring values are unrelated, with a correlation of {:.2f}",
          source_text(feed), in_quotes(feed.port.name), is_uniform ? "uniform" : "Gaussian",
          texture.correlation()),
      "Ranges and accuracy figures from noise do not hold for real data. " + std::string(use_real_samples));
}

std::optional<Finding> check_entry(const Calibrated& stage, const CalibratedEntry& entry) {
  const Dataset& data = *entry.samples.data;
  for (size_t input = 0; input < data.feeds().size(); ++input) {
    if (data.feeds()[input].carried) {
      continue;
    }
    if (std::optional<Finding> constant = constant_input(stage, entry, input)) {
      return constant;
    }
    if (std::optional<Finding> noise = noise_input(data, input)) {
      return noise;
    }
  }
  return repeated_samples(entry);
}

}  // namespace

Rule rule() {
  return {
      .id = "fake-calib",
      .summary = "The samples are constant, repeated or noise",
      .page = {.detects = "Calibration data that is not real:\n"
                          "\n"
                          "- All the values of an input are the same. In a model with other inputs, only all "
                          "zeros count.\n"
                          "- Half or more of the samples are copies, and fewer than 100 are distinct.\n"
                          "- Images, sound or time series are uniform or Gaussian noise: neighbouring values "
                          "correlate by under 0.03 beyond chance, and the kurtosis is within 12% of such "
                          "noise's. Gaussian time series and the rows of a table are never taken for noise.\n"
                          "\n"
                          "100 distinct samples are the usual number to calibrate on. The other limits are "
                          "chosen defaults: neighbouring values of real images and sound correlate far more.",
               .hurts = "Conversion succeeds, but with ranges that real data overflows or barely uses.",
               .example = "`yield [np.random.rand(1, 96, 96, 3)]`, kept from a tutorial.",
               .remedy = use_real_samples},
      .checks = {entry_check(check_entry)},
  };
}

}  // namespace tqlint::fake_calib_rule
