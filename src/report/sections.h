#pragma once

#include <string>
#include <vector>

#include "report/figure_wording.h"
#include "report/format.h"
#include "report/report.h"

namespace tqlint {

/// A part of the report, as plain text for the text and Markdown formats to lay out and escape. A format with
/// too little room shows the first paragraphs, rows or lines, so those matter most.
struct ReportSection {
  std::string title;
  std::string remark;
  std::vector<std::string> paragraphs;
  std::vector<Cells> table;  ///< A heading and rows, or nothing.
  size_t name_column = 0;    ///< That holds the user's names.
  size_t first_figure = 1;   ///< Columns from here on are set right.
  std::vector<std::string> code;
  bool is_whole = false;         ///< The user asked for every row.
  bool lists_operators = false;  ///< A page has its own table of those.

  bool empty() const { return paragraphs.empty() && table.size() < 2 && code.empty(); }
};

/// What lies between the findings and the summary. None is empty.
std::vector<ReportSection> sections_of(const Report& report, Detail detail);

}  // namespace tqlint
