#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/data/trial.h"

namespace tqlint {

/// Another order of the classes, under which the labels agree with the float model.
struct ClassOrder {
  std::vector<std::string> names;  ///< As `--classes` takes them.
  double accuracy = 0;
  bool only_swaps = false;  ///< Whether it keeps to the classes that the data has.
};

/// Gives each label the class that its samples mostly get, no two the same. Nothing if the samples are too
/// few, or if that order does not beat the given one. `output` is the labelled one.
std::optional<ClassOrder> better_class_order(const CalibratedEntry& entry, const OutputObservation& output);

/// "--classes cat,dog", or what to put in a file if the names cannot be listed so.
std::string classes_advice(const ClassOrder& order);

}  // namespace tqlint
