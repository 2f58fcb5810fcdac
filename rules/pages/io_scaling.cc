#include "lint/rule.h"

namespace tqlint::io_scaling_rule {

Rule rule() {
  return {
      .id = "io-scaling",
      .summary = "The application ignores the scale and the zero point",
      .page = {.detects = "An integer input or output stands for real numbers through a scale and a zero "
                          "point. No model or data can show that the application ignores them, but tqlint's "
                          "report lists them for each input and output. With values captured on the device "
                          "it can tell: see `device-mismatch`.",
               .hurts = "There is no error. Accuracy is poor, scores run from 0 to 255, or uint8 works where "
                        "int8 does not.",
               .example =
                   "`x.astype(np.int8)`, which turns values of 0..1 into zeros and wraps pixels above 127.",
               .remedy = "Preprocess as for the float model, and then convert in both directions:\n  q = "
                         "np.clip(np.round(x / scale) + zero_point, -128, 127).astype(np.int8)\n  y = "
                         "(q.astype(np.float32) - zero_point) * scale\nWith a scale of 1/255 and a zero "
                         "point of -128, the input is the pixel minus 128."},
  };
}

}  // namespace tqlint::io_scaling_rule
