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
  std::vector<std::string_view> messages;  ///< What other tools print for this cause.
  std::vector<Finding> (*check)(const Subject& subject) = nullptr;
};

}  // namespace tqlint
