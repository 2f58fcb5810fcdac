#pragma once

#include <optional>
#include <vector>

#include "optimize/blame/sensitivity.h"

namespace tqlint {

/// A tensor of the float model, and the output's quality when nothing else is rounded.
struct Culprit {
  Place tensor;
  Quality alone;
};

/// Where the noise that no known cause accounts for comes from. The qualities are all of one output.
struct Loss {
  enum class Source {
    weights,     ///< The rounding of weights and other constants.
    rounding,    ///< Of activations, within their ranges.
    clipping,    ///< Of activations that leave their ranges.
    arithmetic,  ///< None of those reproduces it, which leaves the integer kernels.
  };

  Place output;
  Source source = Source::rounding;
  Quality weights_alone;
  Quality activations_alone;
  Quality unclipped;                    ///< Activations alone, with no end to their ranges.
  std::vector<Culprit> culprits;        ///< The worst first. None if the search singled out no tensor.
  bool is_spread = false;               ///< The culprits do not give most of the source's noise.
  std::optional<double> shifted_share;  ///< For `weights`: of the worst culprit. See shift.h.
  Place noisiest_kernel;                ///< For `arithmetic`: the operator of the quantized model.

  /// For `weights`: the worst culprit is a constant that has as many bits as the activations, such as a
  /// table.
  bool is_in_other_constant = false;
};

struct Diagnosis {
  std::vector<std::string> causes;  ///< For each suspect that trials confirmed, its rule.
  std::optional<Loss> loss;         ///< Nothing if the known causes account for all the damage.
  std::optional<Remedy> in_float;   ///< From sparing the known causes and the culprits together.
  /// Where that is too little: from sparing every layer of the worst weights' type.
  std::optional<Remedy> same_type_in_float;
  std::optional<Remedy> in_int16;
  bool is_hidden_by_refit = false;  ///< The loss lies in weights that offset each other, so it is not traced.
};

/// Looks for the causes of damage outside the region of those that are known, in a bounded number of trials.
Diagnosis diagnose(Sensitivity& sensitivity, const Region& known);

}  // namespace tqlint
