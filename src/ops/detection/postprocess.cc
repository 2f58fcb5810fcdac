// The tail of the TensorFlow Object Detection API's SSD models: decodes boxes against their anchors, then
// keeps the best of those that overlap.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>

#include "ops/definition.h"
#include "ops/detection/box.h"
#include "ops/detection/postprocess_options.h"
#include "ops/support/encoding.h"
#include "ops/support/operands.h"

namespace tqlint::postprocess_ops {
namespace {

enum Input : uint8_t { encodings_input, scores_input, anchors_input, input_count };
enum Output : uint8_t { boxes_output, classes_output, scores_output, count_output };

constexpr int box_values = 4;

struct Detection {
  size_t box;
  size_t label;
  float score;
};

struct Interval {
  float low;
  float high;
};

/// One axis of a box, from its shift and its logarithmic size, both relative to the anchor's size.
Interval decode_axis(double shift, double log_size, double anchor_centre, double anchor_size) {
  const auto centre = static_cast<float>(shift * anchor_size + anchor_centre);
  const auto half = static_cast<float>(0.5 * std::exp(log_size) * anchor_size);
  require<KernelFailure>(!(centre - half > centre + half), "an anchor has a negative size");
  return {centre - half, centre + half};
}

void sort_by_score(std::vector<Detection>& detections) {
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
}

/// One run's decoded boxes and their scores.
class Detector {
 public:
  Detector(const PostprocessOptions& options, std::span<const Box> boxes, std::span<const float> scores)
      : options_(options), boxes_(boxes), scores_(scores), classes_(options.num_classes) {}

  /// Each class has its own suppression; the best of all classes remain.
  std::vector<Detection> by_class() const {
    std::vector<Detection> best;
    for (size_t label = 0; label < classes_; ++label) {
      const auto kept = suppress([&](size_t /*box*/) { return label; },
                                 std::min(options_.detections_per_class, options_.max_detections));
      best.insert(best.end(), kept.begin(), kept.end());
    }
    sort_by_score(best);
    best.resize(std::min<size_t>(best.size(), options_.max_detections));
    return best;
  }

  /// One suppression, in which each box counts as its best class.
  std::vector<Detection> by_best_class() const {
    const auto best_label = [&](size_t box) {
      const std::span<const float> scores = scores_of(box);
      return static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
    };
    return suppress(best_label, options_.max_detections);
  }

  /// A detection's box once for each of its best classes.
  std::vector<Detection> with_runners_up(const Detection& detection) const {
    const auto count = std::min<ptrdiff_t>(options_.max_classes_per_detection, options_.num_classes);
    if (count == 1) {
      return {detection};
    }
    const std::span<const float> scores = scores_of(detection.box);
    std::vector<Detection> all;
    for (size_t label = 0; label < classes_; ++label) {
      all.push_back({detection.box, label, scores[label]});
    }
    std::ranges::partial_sort(all, all.begin() + count, std::greater(), &Detection::score);
    all.resize(count);
    return all;
  }

 private:
  /// Leaves out the background's score, which comes first if there is one.
  std::span<const float> scores_of(size_t box) const {
    const size_t columns = scores_.size() / boxes_.size();
    return scores_.subspan(box * columns, columns).last(classes_);
  }

  template <class LabelOf>
  std::vector<Detection> suppress(LabelOf label_of, int limit) const {
    std::vector<Detection> candidates;
    for (size_t box = 0; box < boxes_.size(); ++box) {
      const size_t label = label_of(box);
      if (const float score = scores_of(box)[label]; score >= options_.nms_score_threshold) {
        candidates.push_back({box, label, score});
      }
    }
    sort_by_score(candidates);
    std::vector<Detection> kept;
    for (const Detection& candidate : candidates) {
      const auto covers = [&](const Detection& better) {
        return overlap(boxes_[better.box], boxes_[candidate.box]) > options_.nms_iou_threshold;
      };
      if (std::ssize(kept) < limit && std::ranges::none_of(kept, covers)) {
        kept.push_back(candidate);
      }
    }
    return kept;
  }

  PostprocessOptions options_;
  std::span<const Box> boxes_;
  std::span<const float> scores_;
  size_t classes_;
};

class Postprocess {
 public:
  explicit Postprocess(const Node& node) : options_(postprocess_options(node.op)) {
    for (const Operand& input : node.inputs) {
      affines_.push_back(input.type == TensorType::UINT8 ? input.affine() : Affine());
    }
  }

  void operator()(const Call& call) const {
    const std::span<const Box> boxes = decode_boxes(call);
    const Detector detector(options_, boxes, reals(call, scores_input));
    for (const Value* output : call.outputs) {
      std::ranges::fill(output->as<float>(), 0);
    }
    const auto write = [&](size_t row, const Detection& detection) {
      reinterpret_cast<Box*>(call.outputs[boxes_output]->data)[row] = boxes[detection.box];
      call.out<float>(classes_output)[row] = static_cast<float>(detection.label);
      call.out<float>(scores_output)[row] = detection.score;
    };
    const std::vector<Detection> detections =
        options_.use_regular_nms ? detector.by_class() : detector.by_best_class();
    for (size_t i = 0; i < detections.size(); ++i) {
      if (options_.use_regular_nms) {
        write(i, detections[i]);
        continue;
      }
      size_t row = i * static_cast<size_t>(options_.max_classes_per_detection);
      for (const Detection& detection : detector.with_runners_up(detections[i])) {
        write(row++, detection);
      }
    }
    call.out<float>(count_output)[0] = static_cast<float>(detections.size());
  }

 private:
  std::span<const float> reals(const Call& call, size_t input) const {
    if (call.inputs[input]->type == TensorType::FLOAT32) {
      return call.in<float>(input);
    }
    const std::span<float> decoded = call.scratch<float>(call.inputs[input]->count());
    decode(*call.inputs[input], affines_[input], decoded);
    return decoded;
  }

  /// Encodings and anchors are both y, x, height and width. Key points may follow in an encoding.
  std::span<const Box> decode_boxes(const Call& call) const {
    const Shape& shape = call.inputs[encodings_input]->shape;
    const std::span<const float> encodings = reals(call, encodings_input);
    const std::span<const float> anchors = reals(call, anchors_input);
    const std::span<Box> boxes = call.scratch<Box>(shape[1]);
    for (size_t i = 0; i < boxes.size(); ++i) {
      const std::span<const float> code = encodings.subspan(i * static_cast<size_t>(shape[2]));
      const std::span<const float> anchor = anchors.subspan(i * box_values);
      const Interval y = decode_axis(double{code[0]} / options_.y_scale, double{code[2]} / options_.h_scale,
                                     anchor[0], anchor[2]);
      const Interval x = decode_axis(double{code[1]} / options_.x_scale, double{code[3]} / options_.w_scale,
                                     anchor[1], anchor[3]);
      boxes[i] = {y.low, x.low, y.high, x.high};
    }
    return boxes;
  }

  PostprocessOptions options_;
  std::vector<Affine> affines_;
};

void check_input_shapes(const Node& node, int classes) {
  require(node.inputs.size() == input_count, "it has {} inputs, but takes 3", node.inputs.size());
  require_rank(node.input(encodings_input), 3, "tensor of box encodings");
  require_rank(node.input(scores_input), 3, "tensor of scores");
  require_rank(node.input(anchors_input), 2, "tensor of anchors");
  const Shape& encodings = node.input(encodings_input).shape;
  const Shape& scores = node.input(scores_input).shape;
  const Shape& anchors = node.input(anchors_input).shape;
  const int boxes = encodings[1];
  if (encodings[0] != 1 || encodings[2] < box_values) {
    fail<SizeMismatch>(
        "the box encodings have shape {}, but must be a batch of 1, with 4 or more values for a box",
        to_string(encodings));
  }
  if (scores != Shape{1, boxes, classes} && scores != Shape{1, boxes, as_dimension(int64_t{classes} + 1)}) {
    fail<SizeMismatch>("the scores have shape {}, but there are {} boxes and {} classes", to_string(scores),
                       boxes, classes);
  }
  if (anchors[0] < boxes || anchors[1] != box_values) {
    fail<SizeMismatch>("the anchors have shape {}, but there are {} boxes", to_string(anchors), boxes);
  }
}

std::vector<Shape> shapes(const Node& node) {
  const PostprocessOptions options = postprocess_options(node.op);
  check_input_shapes(node, options.num_classes);
  const int rows = as_dimension(int64_t{options.max_detections} * options.max_classes_per_detection);
  return {Shape{1, rows, box_values}, Shape{1, rows}, Shape{1, rows}, Shape{1}};
}

Kernel prepare(const Node& node) {
  for (const Operand& input : node.inputs) {
    if (input.type != TensorType::FLOAT32 && input.type != TensorType::UINT8) {
      fail<InvalidOperator>("'{}' is {}, but must be float32 or uint8", input.tensor->name,
                            name_of(input.type));
    }
  }
  require_type(node.input(anchors_input), node.input(encodings_input).type, "tensor of anchors");
  if (std::ranges::any_of(node.outputs,
                          [](const Operand& output) { return output.type != TensorType::FLOAT32; })) {
    unsupported_types(node);
  }
  return Postprocess(node);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::CUSTOM,
           .custom_code = "TFLite_Detection_PostProcess",
           .category = Category::suppression,
           .shapes = shapes,
           .prepare = prepare,
           .quantization = {.remark = "It takes float32 or uint8, not int8. Rows past the last detection are "
                                      "zero here; LiteRT may leave them unwritten."}}};
}

}  // namespace tqlint::postprocess_ops
