#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shell.h"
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
struct Suspects {
  std::vector<Place> tensors;    ///< Activations or constants whose rounding does the harm.
  std::vector<Place> operators;  ///< Those whose integer arithmetic does, however well their operands fit.
  std::vector<Place> reach;      ///< Set by confirm_damage: the tensors that share the rounding of those.
  bool is_worth_a_note = false;  ///< Even if measurement clears it. Otherwise the finding is then dropped.

  bool empty() const { return tensors.empty() && operators.empty(); }
};

/// Says which earlier findings have the same cause as this one, and may be shown in its place.
struct SameCause {
  enum class Scope {
    all_operators,  ///< Between them, they cover every operator of this one.
    its_operator,   ///< One of them covers the operator that this one points at.
    tensors,        ///< Between them, they reach every tensor that this one suspects.
    model
  };

  std::string_view rule;  ///< Empty for an error of any other rule.
  Scope scope = Scope::all_operators;
};

inline constexpr SameCause error_at_its_operators{};
inline constexpr SameCause error_at_its_tensors{.scope = SameCause::Scope::tensors};

/// A finding of one of these rules, wherever it lies.
std::vector<SameCause> anywhere(std::initializer_list<std::string_view> rules);

struct Finding {
  // A rule sets these.
  Severity severity = Severity::error;
  /// What is wrong, in one statement with no full stop. A short report may show no more.
  std::string message;
  /// The rest, from the punctuation that joins it on: ". That leaves 3 layers in float".
  std::string detail;
  std::string help;  ///< What to change. Each line is a paragraph, and one that starts with spaces is code.
  std::vector<std::string> other_ways;  ///< Ways round it, not cures, in the same form. They follow the help.
  std::vector<Flags> advised;           ///< Sets of options that may make the job pass, for `Next:` to try.
  std::vector<std::string> explains;    ///< The opaque messages that other tools give for this very case.
  Location location;
  std::vector<Place> covers;     ///< Further operators that show the same cause.
  bool predicts_damage = false;  ///< Measurement is to decide whether it is an error or a note.
  bool fixable = false;
  Suspects suspects;  ///< With one, the blame for predicted damage is put to the test.
  std::string layer;  ///< Where it is left empty, the engine names the layer of the location.

  // The engine adds to these: the rule's own relations, and the types of the finding's operators.
  std::vector<SameCause> superseded_by;
  /// Names that survive retraining, with how often each shows. A baseline forgives no other, and no more.
  std::map<std::string, size_t> causes;

  /// The limits that the user set and the model misses, by option: "min-sqnr". Such a finding was asked for.
  std::map<std::string, double> limits;

  // The engine sets these.
  std::string rule;
  std::vector<std::string> other_layers;  ///< Where it covers more operators of its own operator's kind.
  std::string tensor_name;
  std::vector<Neighbour> context;
  std::string fingerprint;
  bool is_in_baseline = false;

  std::string full_message() const { return message + detail; }
  std::string full_help() const;
};

/// The operator that it points at and those that it covers, each once and in order.
std::vector<Place> operators_of(const Finding& finding);

}  // namespace tqlint
