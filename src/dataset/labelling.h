#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dataset/classes.h"
#include "dataset/labels.h"
#include "model/entry.h"

namespace tqlint {

/// What is known of the classes before a source is read.
struct KnownClasses {
  std::vector<std::string> given;       ///< By `--classes`.
  const Classes* calibrated = nullptr;  ///< Those of `--data`, when `--eval` is read.
};

/// A source's labels as the model's classes.
struct Labelling {
  std::optional<size_t> output;  ///< Its position in the entry. Nothing if the labels fit none.
  std::vector<int> by_row;
  Classes classes;
  std::string remark;  ///< For the report: how the labels were taken, or why they were not. May be empty.
};

/// Names take their order from `--classes`, else the model's metadata, else `--data`, else the alphabet.
/// `labels` must have classes. Throws Error, naming `path`, for a name that is unknown among known ones.
Labelling labelling_of(const Labels& labels, const KnownClasses& known, const Model& model,
                       const Entry& entry, const std::string& path);

}  // namespace tqlint
