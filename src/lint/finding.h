#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/model.h"

namespace tqlint {

enum class Severity {
  note,     ///< Worth knowing.
  warning,  ///< May hurt.
  error     ///< Conversion will fail, the file will not run, or the result is damaged.
};

std::string_view name_of(Severity severity);

/// Where a finding points, in the user's model or data. Parts that do not apply stay empty.
struct Location {
  Place op;
  Place tensor;
  std::string file;
  std::optional<size_t> sample;
};

/// An operator of the user's model, as a finding shows it.
struct Neighbour {
  int index = 0;
  std::string type;
  std::string layer;
  std::string shape;  ///< Of its first output.
  bool is_culprit = false;
};

/// What a finding blames for the damage that it predicts, by place in the prepared float model.
struct Suspicion {
  std::vector<Place> tensors;    ///< Activations or constants whose rounding does the harm.
  std::vector<Place> operators;  ///< Those whose integer arithmetic does, however well their operands fit.
  bool is_worth_a_note = false;  ///< Even if measurement clears it. Otherwise the finding is then dropped.

  bool empty() const { return tensors.empty() && operators.empty(); }
};

struct Finding {
  // A rule sets these.
  Severity severity = Severity::error;
  std::string message;  ///< One sentence or two: what is wrong, with the numbers.
  std::string help;  ///< What to change. Each line is a paragraph, and one that starts with spaces is code.
  std::string other_ways;  ///< Lines that the report puts at the end of the help: ways round it, not cures.
  std::vector<std::string> explains;  ///< The opaque messages that other tools give for this very case.
  Location location;
  std::vector<Place> covers;     ///< Further operators that show the same cause, which later rules pass over.
  bool predicts_damage = false;  ///< Measurement is to settle whether it is an error or a note.
  bool fixable = false;
  Suspicion suspicion;  ///< With one, the blame for predicted damage is put to the test.
  std::string layer;    ///< Where it is left empty, the engine names the layer of the location.

  // The engine sets these.
  std::string rule;
  std::vector<std::string> other_layers;  ///< Where it covers more operators of its own operator's kind.
  std::string tensor_name;
  std::vector<Neighbour> context;
  std::string fingerprint;
  bool is_in_baseline = false;
};

}  // namespace tqlint
