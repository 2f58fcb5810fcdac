#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "model/model.h"

namespace tqlint {

/// An operator could not be prepared or run.
class OperatorError : public Error {
 public:
  enum class Kind {
    invalid,      ///< The model's fault, whatever the data.
    unsupported,  ///< tqlint's limit.
    failed,       ///< The values that reached it would stop the real runtime too.
  };

  OperatorError(Kind error_kind, const Model& model, Place place, const std::string& error_cause);

  Kind kind;
  Place origin;  ///< The operator in the user's file, if it stands for one.
  std::string type;
  std::string cause;
  bool is_quantized;             ///< Whether it has a quantized operand.
  std::optional<size_t> sample;  ///< Its index in the dataset, where one was running.
  int entry_subgraph = 0;        ///< That the sample was for.
};

/// To be called in a catch block: rethrows a kernel's or shape rule's error as an OperatorError at `place`.
[[noreturn]] void rethrow_at(const Model& model, Place place);

}  // namespace tqlint
