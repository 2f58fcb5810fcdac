#pragma once

#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lint/figures.h"

namespace tqlint {

/// One way in which a model differs from its baseline.
struct Change {
  enum class Part { model, input, output, layer };
  enum class Aspect {
    presence,  ///< Its value is a layer's operator type or a port's element type, on the side that has it.
    name,
    position,
    shape,
    dtype,
    scale,
    zero_point,
    sqnr_db,
    local_sqnr_db,
    top1,
    agreement,
    iou,
    boxes_kept,
    metric,
    mean_error,
    bytes,
    arena_bytes,
    micro_operator  ///< Its value is the operator, on the side that needs it.
  };
  using Value = std::variant<std::monostate, double, std::string>;

  Part part = Part::model;
  std::string name;  ///< Today's, unless the part is gone.
  Aspect aspect = Aspect::presence;
  Value before;
  Value after;
};

/// What differs, of all that both sides state: the size, inputs, outputs, and then layers. Parts are paired
/// by their stable names. A layer's figure counts only if it moved by a decibel or more.
std::vector<Change> changes_between(const Figures& before, const Figures& after);

/// Whether an aspect is a score from 0 to 1.
bool is_share(Change::Aspect aspect);

/// As the JSON report spells them.
std::string_view name_of(Change::Part part);
std::string_view name_of(Change::Aspect aspect);

/// A value of a change with its unit, for a person: "31.2 dB", "87.9%", "94.3 kB", "none".
std::string value_text(Change::Aspect aspect, const Change::Value& value);

}  // namespace tqlint
