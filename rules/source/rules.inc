// These detections share their ids and pages with rules on .tflite files, so they are listed in checks.cc.
