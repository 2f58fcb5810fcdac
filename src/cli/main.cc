#include <vector>

#include "cli/run.h"

int main(int argc, char** argv) {
  return tqlint::run_command(std::vector<std::string>(argv + 1, argv + argc));
}
