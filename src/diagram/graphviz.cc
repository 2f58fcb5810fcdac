#include "diagram/graphviz.h"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>

#include <gvc.h>

#include "base/error.h"

namespace tqlint {
namespace {

/// A stream into memory. Unlike gvRenderData, rendering to one is the same call in every Graphviz release.
class MemoryStream {
 public:
  MemoryStream() : file_(open_memstream(&data_, &size_)) {
    if (file_ == nullptr) {
      fail("there is no memory left for the diagram");
    }
  }
  MemoryStream(const MemoryStream&) = delete;
  MemoryStream& operator=(const MemoryStream&) = delete;
  ~MemoryStream() {
    static_cast<void>(std::fclose(file_));
    std::free(data_);  // NOLINT(*-no-malloc): open_memstream allocates with malloc.
  }

  std::FILE* file() const { return file_; }
  std::string contents() { return std::fflush(file_) == 0 ? std::string(data_, size_) : ""; }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
  std::FILE* file_;
};

}  // namespace

std::string run_graphviz(const std::string& dot, const char* format) {
  // Graphviz keeps its state in globals, and its plugins do not survive being unloaded.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static GVC_t* const context = gvContext();
  agseterr(AGMAX);  // It would print to standard error.

  const std::unique_ptr<Agraph_t, decltype(&agclose)> graph(agmemread(dot.c_str()), agclose);
  if (!graph) {
    fail("Graphviz cannot read the diagram; write it as .dot to see why");
  }
  MemoryStream stream;
  if (gvLayout(context, graph.get(), "dot") != 0) {
    fail("Graphviz cannot lay out the diagram; check that its dot plugin is installed, or write it as .dot");
  }
  const int status = gvRender(context, graph.get(), format, stream.file());
  gvFreeLayout(context, graph.get());
  std::string rendered = stream.contents();
  if (status != 0 || rendered.empty()) {
    fail("Graphviz cannot render {}; check that its plugins are installed, or write the diagram as .dot",
         format);
  }
  return rendered;
}

}  // namespace tqlint
