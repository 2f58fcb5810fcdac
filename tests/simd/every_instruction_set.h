#pragma once

#include <string>

#include <doctest/doctest.h>

#include "simd/kernels.h"

namespace tqlint::simd {

/// Runs `check` once with each instruction set that this processor has.
template <class Check>
void on_every_instruction_set(Check check) {
  for (const InstructionSet& set : instruction_sets()) {
    INFO("instruction set: ", std::string(set.name));
    use_instruction_set(set);
    check();
  }
  use_instruction_set(instruction_sets().front());
}

}  // namespace tqlint::simd
