#pragma once

#include <string_view>
#include <vector>

#include "lint/finding.h"
#include "lint/subject.h"

namespace tqlint {

/// A rule's page in the manual, in Markdown.
struct Page {
  std::string_view detects;
  std::string_view hurts;
  std::string_view example;
  std::string_view remedy;
};

struct Rule {
  std::string_view id;
  std::string_view summary;
  Stage stage = Stage::graph;
  bool reads_failure = false;  ///< It runs in place of the others when an operator stops a run, at any stage.
  Page page;
  /// What other tools print for this cause. `explain` lets any number stand for a number, and any text for a
  /// `<placeholder>`. It prefers the very names given (CONV_2D, input_1, 'tf.Conv2D'), but takes others.
  std::vector<std::string_view> messages;
  std::string_view command;  ///< How to look for the cause, where the stage's usual command will not do.
  std::vector<SameCause> superseded_by;

  /// Why the job cannot tell whether the rule holds, as in "the target is not micro". Empty if it can.
  std::string_view (*lacks)(const Subject& subject) = nullptr;

  std::vector<Finding> (*check)(const Subject& subject) = nullptr;  ///< Null for a rule that is only a page.
};

}  // namespace tqlint
