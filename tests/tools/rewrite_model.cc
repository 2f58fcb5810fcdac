// rewrite_model IN [OUT [INLINE_LIMIT]]: reads a model, and writes it back if there is somewhere to write it.

#include <cstdio>

#include "base/error.h"
#include "base/files.h"
#include "model/foreign.h"
#include "model/read.h"
#include "model/write.h"

int main(int argc, char** argv) {
  try {
    if (argc < 2 || argc > 4) {
      tqlint::fail("usage: rewrite_model IN [OUT [INLINE_LIMIT]]");
    }
    const tqlint::Model model = tqlint::read_model(tqlint::map_model_file(argv[1]), argv[1]);
    if (argc == 3) {
      tqlint::write_file(argv[2], tqlint::write_model(model).view());
    } else if (argc == 4) {
      tqlint::write_file(argv[2], tqlint::write_model(model, std::stoull(argv[3])).view());
    }
    return 0;
  } catch (const tqlint::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
