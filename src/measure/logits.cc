#include "measure/logits.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dataset/spread.h"
#include "measure/embeddings.h"
#include "measure/outputs.h"
#include "measure/runner.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

constexpr size_t most_logit_samples = 16;

/// With fewer rows a steady sum may be chance, and with fewer classes a row has no tail.
constexpr size_t fewest_logit_rows = 8;
constexpr size_t fewest_skewed_classes = 8;

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    ++count;
    sum += value;
    squares += value * value;
  }
  void add(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
  }
  double mean() const { return sum / count; }
  double variance() const { return (squares / count) - (mean() * mean()); }
};

/// What the rows of one output are like.
class RowStatistics {
 public:
  void add(std::span<const float> row) {
    if (row.size() < 2 || !std::ranges::all_of(row, [](float value) { return std::isfinite(value); })) {
      return;
    }
    columns_.resize(std::max(columns_.size(), row.size()));
    Moments own;
    for (size_t i = 0; i < row.size(); ++i) {
      own.add(row[i]);
      columns_[i].add(row[i]);
    }
    double cubes = 0;
    for (const float value : row) {
      cubes += std::pow(value - own.mean(), 3);
    }
    std::vector<float> best(row.begin(), row.end());
    std::ranges::nth_element(best, best.begin() + 1, std::greater());
    sums_.add(own.sum);
    spreads_.add(own.variance());
    skews_.add(cubes / own.count / std::pow(own.variance(), 1.5));
    margins_.add(best[0] - best[1]);
    has_negatives_ = has_negatives_ || std::ranges::min(row) < 0;
  }

  void add(const RowStatistics& other) {
    columns_.resize(std::max(columns_.size(), other.columns_.size()));
    for (size_t i = 0; i < other.columns_.size(); ++i) {
      columns_[i].add(other.columns_[i]);
    }
    sums_.add(other.sums_);
    spreads_.add(other.spreads_);
    skews_.add(other.skews_);
    margins_.add(other.margins_);
    has_negatives_ = has_negatives_ || other.has_negatives_;
  }

  /// The mean variance within a row.
  double spread() const { return spreads_.count > 0 ? spreads_.mean() : 0; }

  bool look_like_logits() const {
    double variation = 0;
    Moments column_means;
    for (const Moments& column : columns_) {
      variation += column.variance();
      column_means.add(column.mean());
    }
    // In nats, the winner leads clearly but not absurdly, and the rows have no large positive offset.
    const bool has_their_scale = margins_.mean() > 0.5 && margins_.mean() < 30 && has_negatives_ &&
                                 column_means.mean() < std::sqrt(spreads_.mean()) / 2;
    // The gradients of a softmax sum to zero, so one logit rises as the others fall.
    const bool has_steady_sum = sums_.count >= fewest_logit_rows && sums_.variance() < 0.2 * variation;
    // Whatever the loss, a few classes stand out from the rest, and which they are depends on the sample.
    const bool has_winners = columns_.size() >= fewest_skewed_classes && skews_.mean() > 0.4 &&
                             column_means.variance() < 0.6 * spreads_.mean();
    return has_their_scale && (has_steady_sum || has_winners);
  }

 private:
  std::vector<Moments> columns_;
  Moments sums_;
  Moments spreads_;
  Moments skews_;
  Moments margins_;
  bool has_negatives_ = false;
};

/// Without the outliers, since one sample in other units outweighs all the rest. The median sample may be an
/// idle one, so they are also told by one near the top.
bool look_like_logits(std::vector<RowStatistics> by_sample) {
  constexpr double most_spread = 8 * 8;  // Times that of the usual sample.
  std::ranges::stable_sort(by_sample, {}, &RowStatistics::spread);
  const size_t count = by_sample.size();
  return std::ranges::any_of(std::array{count / 2, count - 1 - (count / 8)}, [&](size_t usual) {
    RowStatistics rows;
    for (const RowStatistics& sample : by_sample) {
      if (sample.spread() <= most_spread * by_sample[usual].spread()) {
        rows.add(sample);
      }
    }
    return rows.look_like_logits();
  });
}

/// By output, then by sample.
std::vector<std::vector<RowStatistics>> row_statistics(const OutputFormats& formats, const Model& model,
                                                       const Samples& samples,
                                                       std::span<const std::vector<Value>> answers,
                                                       int threads) {
  const size_t total = samples.data->size();
  const SampleIndices chosen{std::min(most_logit_samples, total), total, samples.is_stream()};
  const bool are_known = chosen.count > 0 && chosen[chosen.count - 1] < answers.size();
  const Workers team{samples.is_stream() || are_known ? 1 : threads};
  Runner runner(model, samples.entry.subgraph, input_shapes(*samples.data), litert_reference_rounding,
                team.threads);
  const auto answers_to = [&](int thread, size_t sample) {
    if (are_known) {
      return answers_of(runner.graph(), answers[sample]);
    }
    const LiveTensors inputs = runner.start(samples.data->sample(sample));
    return answers_of(runner.graph(), runner.finish(thread, sample, 0, inputs, samples.step_of(sample) > 0));
  };
  std::vector<std::vector<RowStatistics>> statistics(formats.outputs.size());
  for_each_in_order(team, "looking at outputs", chosen.count, [&](int thread, size_t turn) -> Merge {
    return [&, outputs = answers_to(thread, chosen[turn])] {
      for (size_t i = 0; i < outputs.size(); ++i) {
        RowStatistics& rows = statistics[i].emplace_back();
        const size_t width = row_width(outputs[i].shape);
        for (size_t start = 0; formats.outputs[i].may_be_logits && start < outputs[i].count();
             start += width) {
          rows.add(outputs[i].as<const float>().subspan(start, width));
        }
      }
    };
  });
  return statistics;
}

}  // namespace

OutputFormats with_logits(OutputFormats formats, const Model& model, const Samples& samples,
                          std::span<const std::vector<Value>> answers, int threads) {
  if (std::ranges::none_of(formats.outputs, &OutputFormat::may_be_logits)) {
    return formats;
  }
  try {
    for (size_t i = 0; const auto& by_sample : row_statistics(formats, model, samples, answers, threads)) {
      OutputFormat& format = formats.outputs[i++];
      format.kind = look_like_logits(by_sample) ? OutputKind::classes : format.kind;
    }
  } catch (const OperatorError&) {
    return formats;  // Measuring meets the same failure, and reports it.
  }
  return formats;
}

}  // namespace tqlint
