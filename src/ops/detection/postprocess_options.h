#pragma once

#include "model/model.h"

namespace tqlint {

/// The options of TFLite_Detection_PostProcess, under the names that the file gives them.
struct PostprocessOptions {
  int num_classes = 0;  ///< Without the background.
  int max_detections = 0;
  int max_classes_per_detection = 0;
  int detections_per_class = 0;
  bool use_regular_nms = false;  ///< Suppress class by class, not once by each box's best score.
  float nms_score_threshold = 0;
  float nms_iou_threshold = 0;
  float y_scale = 0;
  float x_scale = 0;
  float h_scale = 0;
  float w_scale = 0;
};

/// Throws InvalidOperator if the options are unreadable or out of range.
PostprocessOptions postprocess_options(const Operator& op);

}  // namespace tqlint
