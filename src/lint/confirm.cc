#include "lint/confirm.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "base/text.h"
#include "lint/trial_text.h"
#include "optimize/blame/diagnosis.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

void clear(Finding& finding, const std::string& evidence) {
  finding.severity = Severity::note;
  finding.detail += ". " + evidence;
}

void drop_cleared(std::vector<Finding>& findings) {
  std::erase_if(findings, [](const Finding& finding) {
    return finding.predicts_damage && finding.severity == Severity::note && !finding.suspects.empty() &&
           !finding.suspects.is_worth_a_note;
  });
}

/// With no result to measure, the suspect to blame is one that concerns the operator that stopped.
void confirm_failure(const Measured& stage, Place stopped, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const Region region = region_around(stage.prepared, finding.suspects.tensors);
    const auto is_stopped = [&](Place op) { return stage.prepared.op(op).origin == stopped; };
    if (std::ranges::any_of(region.operators, is_stopped) ||
        std::ranges::any_of(finding.suspects.operators, is_stopped)) {
      finding.severity = Severity::error;
      finding.covers.push_back(stopped);
      finding.suspects.reach.assign(region.tensors.begin(), region.tensors.end());
      finding.detail +=
          fmt::format(". The quantized model stops at its {}: {}", printable(stage.failure->error.type),
                      printable(stage.failure->error.cause));
    } else if (!finding.suspects.empty() && !finding.suspects.is_worth_a_note) {
      finding.severity = Severity::note;
    }
  }
  drop_cleared(findings);
}

/// Returns the region of a confirmed cause, or an empty one.
Region put_to_test(const Measured& stage, Sensitivity& sensitivity, Finding& finding) {
  const Suspects& suspects = finding.suspects;
  Region region = region_around(stage.prepared, suspects.tensors);
  region.operators.insert(suspects.operators.begin(), suspects.operators.end());

  // Sparing a suspect wins nothing back while another cause remains, so the test is what it does by itself.
  const std::optional<Qualities> alone = suspects.operators.empty()
                                             ? sensitivity.rounding_only(suspects.tensors)
                                             : sensitivity.quantizing_only(region);
  if (!alone) {
    const std::optional<Remedy> remedy = sensitivity.keeping_in_float(region);
    const bool is_cause = remedy && remedy->helps;
    finding.severity = is_cause ? Severity::error : finding.severity;
    return is_cause ? region : Region{};
  }
  const auto& [output, quality] = *std::ranges::min_element(*alone, {}, [&](const auto& one) {
    return std::tuple(!sensitivity.surely_accounts_for_damage(one.first, one.second),
                      !sensitivity.accounts_for_damage(one.first, one.second), one.second.db);
  });
  // No figure is quoted, so that the one that decides the verdict stands alone.
  if (!sensitivity.accounts_for_damage(output, quality)) {
    clear(finding, "A trial shows that this is not what damages the model");
    return {};
  }
  if (!sensitivity.surely_accounts_for_damage(output, quality)) {
    finding.detail += ". On these samples, a trial cannot tell whether this is a cause of the damage";
    return {};
  }
  finding.detail += ". A trial confirms that this damages " + output_text(stage, output);
  finding.severity = Severity::error;
  return region;
}

/// A tensor that a known cause ruins would convict any wider pattern that takes it in. So such a suspect is
/// tested on its other tensors first, and else keeps only the shared ones, as one more sign of that cause.
Region test_as_new_cause(const Measured& stage, Sensitivity& sensitivity, const Region& known,
                         Finding& finding) {
  const auto is_known = [&](Place tensor) { return known.tensors.contains(tensor); };
  const bool may_be_superseded =
      std::ranges::count(finding.superseded_by, SameCause::Scope::tensors, &SameCause::scope) > 0;
  if (may_be_superseded && std::ranges::any_of(finding.suspects.tensors, is_known)) {
    Finding apart = finding;
    std::erase_if(apart.suspects.tensors, is_known);
    Region region = apart.suspects.empty() ? Region{} : put_to_test(stage, sensitivity, apart);
    if (!region.operators.empty()) {
      finding = std::move(apart);
      return region;
    }
    std::erase_if(finding.suspects.tensors, std::not_fn(is_known));
    put_to_test(stage, sensitivity, finding);
    return {};
  }
  return put_to_test(stage, sensitivity, finding);
}

void tell_remedy(const Measured& stage, const std::optional<Remedy>& remedy, Finding& finding) {
  if (remedy && remedy->helps) {
    offer_remedy(stage, "Keeping these layers in float", *remedy, finding);
  } else if (remedy) {
    finding.other_ways.emplace_back(
        "Keeping only these layers in float gains little, because there are other causes too.");
  }
}

}  // namespace

std::shared_ptr<const Diagnosis> confirm_damage(const Measured& stage, std::vector<Finding>& findings) {
  if (stage.failure && stage.failure->is_of_quantized_model()) {
    confirm_failure(stage, stage.failure->error.origin, findings);
    return nullptr;
  }
  if (stage.measurements.samples == 0) {
    return nullptr;
  }
  if (!stage.profile) {
    for (Finding& finding : findings) {
      if (finding.predicts_damage) {
        clear(finding,
              stage.budget.is_set() ? "The model still meets its budget" : "On this data it does no damage");
      }
    }
    drop_cleared(findings);
    return nullptr;
  }

  Sensitivity sensitivity(
      {.reference = stage.prepared,
       .quantized = *stage.deployed,
       .measurements = stage.measurements,
       .profile = *stage.profile,
       .budget = stage.budget,
       .workers = stage.workers,
       .config = stage.config,
       .ranges = stage.optimized ? &stage.optimized->ranges : nullptr,
       .has_refitted_weights = stage.optimized && !stage.optimized->tuning.corrections.empty()});
  if (sensitivity.baseline().empty()) {
    return nullptr;
  }
  Region known;
  std::vector<std::string> causes;
  for (Finding& finding : findings) {
    if (!finding.predicts_damage || finding.suspects.empty()) {
      continue;
    }
    const Region region = test_as_new_cause(stage, sensitivity, known, finding);
    if (region.operators.empty()) {
      continue;
    }
    tell_remedy(stage, sensitivity.keeping_in_float(region), finding);
    finding.suspects.reach.assign(region.tensors.begin(), region.tensors.end());
    known.include(region);
    causes.push_back(finding.rule);
  }
  drop_cleared(findings);
  Diagnosis diagnosis = diagnose(sensitivity, known);
  diagnosis.causes = std::move(causes);
  return std::make_shared<const Diagnosis>(std::move(diagnosis));
}

}  // namespace tqlint
