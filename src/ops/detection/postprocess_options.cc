#include "ops/detection/postprocess_options.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "model/flex_options.h"
#include "ops/errors.h"

namespace tqlint {
namespace {

constexpr int default_detections_per_class = 100;

PostprocessOptions read(const flexbuffers::Map& map) {
  const flexbuffers::Reference per_class = map["detections_per_class"];
  return {
      .num_classes = map["num_classes"].AsInt32(),
      .max_detections = map["max_detections"].AsInt32(),
      .max_classes_per_detection = map["max_classes_per_detection"].AsInt32(),
      .detections_per_class = per_class.IsNull() ? default_detections_per_class : per_class.AsInt32(),
      .use_regular_nms = map["use_regular_nms"].AsBool(),
      .nms_score_threshold = map["nms_score_threshold"].AsFloat(),
      .nms_iou_threshold = map["nms_iou_threshold"].AsFloat(),
      .y_scale = map["y_scale"].AsFloat(),
      .x_scale = map["x_scale"].AsFloat(),
      .h_scale = map["h_scale"].AsFloat(),
      .w_scale = map["w_scale"].AsFloat(),
  };
}

}  // namespace

PostprocessOptions postprocess_options(const Operator& op) {
  const FlexOptions stored(op);
  const std::optional<flexbuffers::Map> map = stored.map();
  if (!map) {
    fail<InvalidOperator>("its options are not a FlexBuffers map");
  }
  const PostprocessOptions options = read(*map);
  require(options.num_classes > 0, "num_classes is {}", options.num_classes);
  require(options.max_detections >= 0, "max_detections is {}", options.max_detections);
  require(options.max_classes_per_detection > 0, "max_classes_per_detection is {}",
          options.max_classes_per_detection);
  require(!options.use_regular_nms || options.detections_per_class > 0, "detections_per_class is {}",
          options.detections_per_class);
  require(options.nms_iou_threshold > 0 && options.nms_iou_threshold <= 1,
          "nms_iou_threshold is {}, but must be above 0 and at most 1", options.nms_iou_threshold);
  return options;
}

}  // namespace tqlint
