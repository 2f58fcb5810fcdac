#include "report/format.h"

#include "base/error.h"
#include "dataset/ascii.h"

namespace tqlint {
namespace {

bool has_extension(const std::string& path, std::string_view extension) {
  return lowercase(path).ends_with(extension);
}

}  // namespace

bool is_page(const std::string& path) {
  return has_extension(path, ".html");
}

Format report_format(const std::string& path) {
  if (has_extension(path, ".sarif") || has_extension(path, ".sarif.json")) {
    return Format::sarif;
  }
  if (has_extension(path, ".json")) {
    return Format::json;
  }
  if (has_extension(path, ".md")) {
    return Format::markdown;
  }
  fail("'{}' does not end in .json, .sarif, .md or .html", path);
}

DiagramFormat graph_format(const std::string& path) {
  if (has_extension(path, ".svg")) {
    return DiagramFormat::svg;
  }
  if (has_extension(path, ".png")) {
    return DiagramFormat::png;
  }
  if (has_extension(path, ".dot")) {
    return DiagramFormat::dot;
  }
  fail("'{}' does not end in .svg, .png or .dot", path);
}

}  // namespace tqlint
