// repair_model MODEL OUTPUT [SHAPE]
//
// Repairs a float model with no data, its inputs pinned to SHAPE ("1 20 3") if that is given. Prints a line
// "fixed RULE: message" or "refused RULE: message" for each repair.
#include <cstdio>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "model/read.h"
#include "model/write.h"
#include "rewrite/fold_weights.h"
#include "rewrite/repair.h"

namespace tqlint {
namespace {

void repair_file(const std::vector<std::string>& arguments) {
  RepairOptions options;
  if (arguments.size() > 2) {
    Shape& shape = options.input_shapes.emplace_back().value;
    std::istringstream words(arguments[2]);
    for (int dimension = 0; words >> dimension;) {
      shape.push_back(dimension);
    }
  }
  const Model model = fold_weights(read_model(map_file(arguments.at(0)), arguments.at(0)));
  const Repaired repaired = repair(model, options);
  for (const Fix& fix : repaired.fixes) {
    fmt::print("fixed {}: {}\n", fix.rule, fix.message);
  }
  for (const Refusal& refusal : repaired.refusals) {
    fmt::print("refused {}: {}\n", refusal.rule, refusal.message);
  }
  write_file(arguments.at(1), write_model(repaired.model).view());
}

}  // namespace
}  // namespace tqlint

int main(int argc, char** argv) {
  try {
    tqlint::repair_file({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
  }
  return 1;
}
