#include "measure/outputs.h"

#include <algorithm>
#include <cmath>

#include "measure/boxes.h"
#include "measure/embeddings.h"
#include "measure/reals.h"
#include "quantize/channels.h"

namespace tqlint {
namespace {

/// The position of the largest value along one axis, for each place on the others.
std::vector<float> best_classes(std::span<const float> scores, const Shape& shape, int axis) {
  const Channels channels = channels_of(shape, axis);
  std::vector<float> best;
  for (size_t repeat = 0; repeat < channels.repeats; ++repeat) {
    for (size_t place = 0; place < channels.run; ++place) {
      const std::span<const float> from = scores.subspan((repeat * channels.count * channels.run) + place);
      size_t chosen = 0;
      for (size_t channel = 1; channel < channels.count; ++channel) {
        chosen = from[channel * channels.run] > from[chosen * channels.run] ? channel : chosen;
      }
      best.push_back(static_cast<float>(chosen));
    }
  }
  return best;
}

/// The axis along which an output has a score for each class, or `absent` if each element is a yes or a no.
int class_axis(const OutputFormat& format, const Shape& shape) {
  const auto is_wide = [](int size) { return size > 1; };
  if (format.kind == OutputKind::classes) {
    // The last that is wider than 1, so that [1,C,1,1] is one row too.
    return static_cast<int>(std::find_if(shape.rbegin(), shape.rend(), is_wide).base() - shape.begin()) - 1;
  }
  const int axis = format.channels_first ? 1 : 3;
  return format.kind == OutputKind::mask && shape.size() == 4 && is_wide(shape[axis]) ? axis : absent;
}

/// The answers that an application takes from real-valued scores.
std::vector<float> decisions(std::span<const float> scores, const Shape& shape, const OutputFormat& format) {
  if (const int axis = class_axis(format, shape); axis != absent) {
    return best_classes(scores, shape, axis);
  }
  std::vector<float> answers(scores.size());
  std::ranges::transform(scores, answers.begin(),
                         [&](float score) { return score > format.threshold ? 1.0F : 0.0F; });
  return answers;
}

Predictions predictions_of(std::span<const float> in_float, std::span<const float> quantized,
                           std::optional<int> label) {
  Predictions predictions{.count = in_float.size()};
  for (size_t i = 0; i < in_float.size(); ++i) {
    predictions.agreed += in_float[i] == quantized[i] ? 1 : 0;
  }
  if (label && in_float.size() == 1) {
    const bool was_right = static_cast<float>(*label) == in_float.front();
    const bool is_right = static_cast<float>(*label) == quantized.front();
    predictions.labelled = 1;
    predictions.right_in_float = was_right ? 1 : 0;
    predictions.lost = was_right && !is_right ? 1 : 0;
    predictions.gained = !was_right && is_right ? 1 : 0;
  }
  return predictions;
}

/// Of one labelled sample.
ClassAnswers class_answers_of(const Predictions& made, float float_answer) {
  ClassAnswers answers{.count = made.right_in_float, .kept = made.right_in_float - made.lost, .samples = 1};
  if (made.gained > 0) {
    answers.gained_from[static_cast<int64_t>(float_answer)] = 1;
  }
  return answers;
}

/// Compares each row as a set.
Predictions common_members(std::vector<float> in_float, std::vector<float> quantized, size_t width) {
  std::vector<float> common;
  for (size_t start = 0; start < in_float.size(); start += width) {
    const std::span wanted = std::span(in_float).subspan(start, width);
    const std::span given = std::span(quantized).subspan(start, width);
    std::ranges::sort(wanted);
    std::ranges::sort(given);
    std::ranges::set_intersection(wanted, given, std::back_inserter(common));
  }
  return {.count = in_float.size(), .agreed = common.size()};
}

/// The union and the intersection of two masks, summed over every class but the background, which is class 0.
Predictions overlap_of(std::span<const float> in_float, std::span<const float> quantized) {
  Predictions overlap;
  for (size_t i = 0; i < in_float.size(); ++i) {
    const bool is_common = in_float[i] != 0 && in_float[i] == quantized[i];
    overlap.agreed += is_common ? 1 : 0;
    overlap.count += (in_float[i] != 0 ? 1 : 0) + (quantized[i] != 0 && !is_common ? 1 : 0);
  }
  return overlap;
}

std::map<int64_t, ClassAnswers> areas_of(std::span<const float> in_float, std::span<const float> quantized) {
  std::map<int64_t, ClassAnswers> areas;
  ClassAnswers* area = nullptr;  // Neighbours mostly share it.
  for (size_t i = 0; i < in_float.size(); ++i) {
    if (i == 0 || in_float[i] != in_float[i - 1]) {
      area = &areas[std::llround(in_float[i])];
      area->samples = 1;
    }
    ++area->count;
    area->kept += in_float[i] == quantized[i] ? 1 : 0;
  }
  areas.erase(0);
  return areas;
}

void add_output_errors(std::span<const float> expected, std::span<const float> found,
                       OutputMeasurement& measurement) {
  for (size_t i = 0; i < expected.size(); ++i) {
    if (const double error = std::abs(double{expected[i]} - found[i]); std::isfinite(error)) {
      measurement.absolute_error += error;
      measurement.worst_error = std::max(measurement.worst_error, error);
    }
  }
}

/// Where the data decides an output's size, what one model has and the other lacks counts as error.
std::vector<float> padded(const Value& value, size_t count) {
  std::vector<float> values(count);
  std::ranges::copy(value.as<const float>(), values.begin());
  return values;
}

}  // namespace

bool holds_numbers(const Tensor& tensor) {
  switch (tensor.type) {
    case TensorType::FLOAT32:
    case TensorType::INT8:
    case TensorType::UINT8:
    case TensorType::INT16:
    case TensorType::INT32:
    case TensorType::INT64:
    case TensorType::BOOL:
      return true;
    default:
      return false;
  }
}

Value answer_of(const Tensor& tensor, const Value& value) {
  if (!holds_numbers(tensor)) {
    return make_value(TensorType::FLOAT32, {0});
  }
  const Value answer = make_value(TensorType::FLOAT32, value.shape);
  std::ranges::copy(reals_of(tensor, value), answer.as<float>().begin());
  return answer;
}

std::vector<Value> answers_of(const Subgraph& graph, std::span<const Value> outputs) {
  std::vector<Value> answers;
  for (size_t i = 0; i < outputs.size(); ++i) {
    answers.push_back(answer_of(graph.tensors[graph.outputs[i]], outputs[i]));
  }
  return answers;
}

Scorer::Scorer(const Model& model, const Entry& entry, const KnownValues& known, OutputFormats formats,
               std::optional<size_t> labelled_output)
    : formats_(std::move(formats)), labelled_output_(labelled_output) {
  formats_.outputs.resize(entry.outputs.size());
  for (const Port& port : entry.outputs) {
    partitions_.emplace_back(model, port.tensor, known);
    holds_integers_.push_back(!is_real_valued(model.tensor(port.tensor)));
  }
}

std::vector<OutputMeasurement> Scorer::score(std::span<const Value> expected, std::span<const Value> found,
                                             std::optional<int> label) const {
  const Predictions boxes =
      formats_.boxes ? surviving_boxes(*formats_.boxes, expected, found) : Predictions{};
  std::vector<OutputMeasurement> scores(expected.size());
  for (size_t i = 0; i < scores.size(); ++i) {
    const OutputFormat& format = formats_.outputs[i];
    const size_t count = std::max(expected[i].count(), found[i].count());
    std::vector<float> wanted = padded(expected[i], count);
    std::vector<float> given = padded(found[i], count);
    const Shape shape = count == expected[i].count() ? expected[i].shape : found[i].shape;
    const Value as_float{TensorType::FLOAT32, shape, reinterpret_cast<std::byte*>(given.data())};
    scores[i].deviation = deviation_of(wanted, Tensor{}, as_float);
    scores[i].parts = partitions_[i].measure(wanted, given);
    if (!holds_integers_[i]) {
      measure_masks(wanted, given, scores[i]);
    }
    scores[i].samples = 1;
    scores[i].most_elements = count;
    if (format.kind == OutputKind::regression && !format.is_chosen) {
      scores[i].element_sums = element_sums_of(wanted);
    }

    if (format.kind == OutputKind::detection) {
      scores[i].predictions = boxes;
    } else if (format.kind == OutputKind::embedding) {
      add_output_errors(wanted, given, scores[i]);
      scores[i].similarity = similarity_of(wanted, given, row_width(shape));
    } else if (format.kind == OutputKind::regression || format.kind == OutputKind::state) {
      add_output_errors(wanted, given, scores[i]);
    } else if (format.is_chosen && holds_integers_[i] && row_width(shape) > 1) {
      scores[i].predictions = common_members(std::move(wanted), std::move(given), row_width(shape));
    } else if (count > 0) {
      if (!holds_integers_[i]) {
        wanted = decisions(wanted, shape, format);
        given = decisions(given, shape, format);
      }
      if (format.kind == OutputKind::mask) {
        scores[i].predictions = overlap_of(wanted, given);
        scores[i].classes = areas_of(wanted, given);
      } else {
        scores[i].predictions = predictions_of(wanted, given, labelled_output_ == i ? label : std::nullopt);
        if (const Predictions& made = scores[i].predictions; label && made.labelled > 0) {
          scores[i].classes[*label] = class_answers_of(made, wanted.front());
        }
      }
    }
  }
  return scores;
}

OutputMeasurement Scorer::finish(size_t output, OutputMeasurement sums) const {
  sums.kind = formats_.outputs[output].kind;
  sums.holds_integers = holds_integers_[output];
  sums.is_judged = sums.kind != OutputKind::state;
  sums.parts = partitions_[output].finish(sums);
  sums.element_sums = {};
  return sums;
}

}  // namespace tqlint
