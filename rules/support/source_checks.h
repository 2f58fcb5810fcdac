#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "lint/rule.h"

namespace tqlint {

/// The check of a rule on a frozen graph or a SavedModel, with its findings pointing at that file.
Check<SourceGraph> source_check(std::vector<Finding> (*detect)(const SourceGraph&));

// Those of source/, each for the rule of graph/ that finds the same cause in a .tflite file.
std::vector<Finding> check_source_loops(const SourceGraph& graph);
std::vector<Finding> check_source_dilation(const SourceGraph& graph);
std::vector<Finding> check_source_gathers(const SourceGraph& graph);
std::vector<Finding> check_source_training(const SourceGraph& graph);
std::vector<Finding> check_source_operators(const SourceGraph& graph);
std::vector<Finding> check_source_precision(const SourceGraph& graph);

// How to make indices int32 in TensorFlow, by where they come from.
inline constexpr const char* int32_constant_help =
    "NumPy makes int64 by default. Give the indices their type:\n  tf.constant(indices, tf.int32)";
inline constexpr const char* int32_input_help =
    "Declare the input as int32:\n  keras.Input(shape, dtype=\"int32\")";
inline constexpr const char* int32_cast_help =
    "Cast the indices where they are made:\n  tf.cast(indices, tf.int32)";

inline std::string int32_search_help(bool is_maximum) {
  return fmt::format("Ask for int32 where the indices are made:\n  tf.{}(x, axis, output_type=tf.int32)",
                     is_maximum ? "argmax" : "argmin");
}

inline constexpr std::string_view float32_policy_help =
    "Build the model again in float32, and export that. The weights are float32 already:\n"
    "  keras.mixed_precision.set_global_policy(\"float32\")\n"
    "  plain = build_model()\n"
    "  plain.set_weights(trained.get_weights())";

}  // namespace tqlint
