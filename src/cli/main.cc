#include <vector>

#include "cli/run.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace {

/// Each trial of a model frees its weights, and the next asks for as much again. Memory that went back to the
/// system in between would have to be mapped and zeroed anew. A library must leave this choice to its host.
void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

}  // namespace

int main(int argc, char** argv) {
  keep_freed_memory();
  return tqlint::run_command(std::vector<std::string>(argv + 1, argv + argc));
}
