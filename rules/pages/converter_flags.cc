#include "lint/rule.h"

namespace tqlint::converter_flags_rule {

Rule rule() {
  return {
      .id = "converter-flags",
      .summary = "What the range flags of tflite_convert mean",
      .page =
          {.detects =
               "`--mean_values` and `--std_dev_values` (`quantized_input_stats` in Python) describe how "
               "a uint8 input encodes real numbers: real = (stored - mean) / std_dev. So the mean is the "
               "zero point, and std_dev is 1 / scale. They are not statistics of the data, and they are "
               "not tqlint's `--mean` and `--std`, which normalize the samples before the model sees "
               "them.\n`--default_ranges_min` and `--default_ranges_max` give one guessed range to every "
               "tensor that has none from quantization-aware training.",
           .hurts =
               "The data's own mean and deviation make a useless encoding: 0 and 1 leave whole numbers only, "
               "and clip all that is negative. Default ranges make the conversion succeed, but are meant for "
               "timing a model and mostly ruin its accuracy. The warning that statistics for quantized "
               "inputs were expected is harmless in TensorFlow 2, which calibrates the input itself.",
           .example = "For inputs of 0..1 the values are 0 and 255. For -1..1 they are 127.5 and 127.5, "
                      "and for 0..255 they are 0 and 1.",
           .remedy = "Work them out from the lowest and the highest input:\n  std_dev = 255 / (highest - "
                     "lowest)\n  mean = -lowest * std_dev\nIn place of default ranges, convert to float "
                     "and let tqlint calibrate every range on real samples."},
      .messages = {"--mean_values ... tflite|toco|convert", "--std_dev_values", "--default_ranges_min|max",
                   "quantized_input_stats", "default_ranges_stats",
                   "std_dev and mean must be defined when inference_input_type is QUANTIZED_UINT8.",
                   "Quantization input stats are not available for input tensors",
                   "is lacking min/max data, which is necessary for quantization.",
                   "does not have MinMax information, and is not a constant array."},
      .general_messages = {"Statistics for quantized inputs were expected"},
      .command = {"MODEL.tflite", {{"data", "SAMPLES"}, {"input-type", "uint8"}}},
  };
}

}  // namespace tqlint::converter_flags_rule
