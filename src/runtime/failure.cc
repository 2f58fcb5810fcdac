#include "runtime/failure.h"

#include "model/quantized.h"
#include "ops/errors.h"

namespace tqlint {
namespace {

Place origin_of(const Model& model, Place place) {
  const Place origin = model.op(place).origin;
  return origin.exists() ? origin : place;
}

std::string describe(OperatorError::Kind kind, const Model& model, Place place, const std::string& cause) {
  const Place origin = origin_of(model, place);
  std::string where = fmt::format("operator {}", origin.index);
  if (origin.subgraph != 0) {
    where += fmt::format(" of subgraph {}", origin.subgraph);
  }
  const std::string name = name_of(model.op(place));
  if (kind == OperatorError::Kind::unsupported) {
    return fmt::format("tqlint cannot run {} ({}): {}", name, where, cause);
  }
  return fmt::format("{} ({}) cannot run: {}", name, where, cause);
}

}  // namespace

OperatorError::OperatorError(Kind error_kind, const Model& model, Place place, const std::string& error_cause)
    : Error(describe(error_kind, model, place, error_cause)),
      kind(error_kind),
      origin(model.op(place).origin),
      type(name_of(model.op(place))),
      cause(error_cause),
      is_quantized(has_quantized_operand(model.subgraphs[place.subgraph], model.op(place))) {}

void rethrow_at(const Model& model, Place place) {
  try {
    throw;
  } catch (const OperatorError&) {
    throw;  // From a subgraph, which knows the place better.
  } catch (const InvalidOperator& error) {
    throw OperatorError(OperatorError::Kind::invalid, model, place, error.what());
  } catch (const KernelFailure& error) {
    throw OperatorError(OperatorError::Kind::failed, model, place, error.what());
  } catch (const Error& error) {
    throw OperatorError(OperatorError::Kind::unsupported, model, place, error.what());
  }
}

}  // namespace tqlint
