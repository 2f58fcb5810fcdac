#include "diagram/html.h"

namespace tqlint {

std::string to_html(const Report& report, const DiagramOptions& options) {
  const std::string svg = draw(report, DiagramFormat::svg, options);
  return "<!doctype html>\n<title>tqlint</title>\n" + svg.substr(svg.find("<svg"));
}

}  // namespace tqlint
