#pragma once

#include "ops/definition.h"

namespace tqlint {

/// One that hands values to a subgraph or a variable, and computes nothing itself.
inline OpDefinition passing_operator(OpCode code, Prepare prepare, TieRule ties) {
  return {.code = code,
          .prepare = prepare,
          .dependence = Dependence::state,
          .quantization = {.form = IntegerForm::passes_on, .int16 = true, .ties = ties}};
}

}  // namespace tqlint
