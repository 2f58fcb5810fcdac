#include "lint/settle.h"

#include <algorithm>

#include "base/text.h"
#include "lint/trial_text.h"
#include "runtime/failure.h"
#include "search/diagnosis.h"

namespace tqlint {
namespace {

bool is_damaged(const Subject& subject) {
  return !find_damage(subject.measurements, subject.budget).empty();
}

void clear(Finding& finding, const std::string& evidence) {
  finding.severity = Severity::note;
  finding.message += ". " + evidence;
}

void drop_cleared(Subject& subject) {
  std::erase_if(subject.findings, [](const Finding& finding) {
    return finding.predicts_damage && finding.severity == Severity::note && !finding.suspicion.empty() &&
           !finding.suspicion.is_worth_a_note;
  });
}

/// With no result to measure, the suspect to blame is one that concerns the operator that stopped.
void settle_failure(Subject& subject, Place stopped) {
  for (Finding& finding : subject.findings) {
    const Region region = region_around(subject.prepared, finding.suspicion.tensors);
    const auto is_stopped = [&](Place op) { return subject.prepared.op(op).origin == stopped; };
    if (std::ranges::any_of(region.operators, is_stopped) ||
        std::ranges::any_of(finding.suspicion.operators, is_stopped)) {
      finding.severity = Severity::error;
      finding.covers.push_back(stopped);
      finding.message += fmt::format(". The quantized model stops at its {}: {}",
                                     printable(subject.failure->type), printable(subject.failure->cause));
    } else if (!finding.suspicion.empty() && !finding.suspicion.is_worth_a_note) {
      finding.severity = Severity::note;
    }
  }
  drop_cleared(subject);
}

/// Returns the region of a confirmed cause, or an empty one.
Region put_to_test(const Subject& subject, const Trials& trials, Finding& finding) {
  const Suspicion& suspicion = finding.suspicion;
  Region region = region_around(subject.prepared, suspicion.tensors);
  region.operators.insert(suspicion.operators.begin(), suspicion.operators.end());

  // Sparing a suspect wins nothing back while another cause remains, so the test is what it does by itself.
  const std::optional<Standings> alone =
      suspicion.operators.empty() ? trials.rounding_only(suspicion.tensors) : trials.quantizing_only(region);
  if (!alone) {
    const std::optional<Relief> relief = trials.keeping_in_float(region);
    const bool is_cause = relief && relief->helps;
    finding.severity = is_cause ? Severity::error : finding.severity;
    return is_cause ? region : Region{};
  }
  const auto& [output, standing] = *std::ranges::min_element(*alone, {}, [&](const auto& one) {
    return std::pair(!trials.accounts_for_damage(one.first, one.second), one.second.db);
  });
  const std::string evidence =
      fmt::format("With only this quantized, {}{} has {}", standing.part.empty() ? "" : "the worst part of ",
                  output_text(subject, output), figure_of(standing));
  if (!trials.accounts_for_damage(output, standing)) {
    clear(finding, evidence + ", so it is not what damages the model");
    return {};
  }
  finding.severity = Severity::error;
  finding.message += ". " + evidence;
  return region;
}

void tell_relief(const Subject& subject, const std::optional<Relief>& relief, Finding& finding) {
  if (relief && relief->helps) {
    finding.other_ways += "\nKeeping just this in float " + relief_text(subject, *relief);
  } else if (relief) {
    finding.other_ways += "\nKeeping just this in float wins back little, since it is not the only cause.";
  }
}

}  // namespace

void examine_damage(Subject& subject) {
  if (subject.failure ? !subject.failure->in_quantized : !is_damaged(subject)) {
    return;
  }
  try {
    subject.profile =
        std::make_shared<const Profile>(profile_of(subject.prepared, subject.measured_on(), subject.workers));
  } catch (const OperatorError&) {
    return;  // The float model stops too, on a later sample; the first failure is the one to report.
  }
}

void settle(Subject& subject, bool has_refitted_weights) {
  if (subject.failure && subject.failure->in_quantized) {
    settle_failure(subject, subject.failure->op);
    return;
  }
  if (subject.measurements.samples == 0) {
    return;
  }
  if (!subject.profile) {
    for (Finding& finding : subject.findings) {
      if (finding.predicts_damage) {
        clear(finding, subject.budget.is_set() ? "The model still meets its budget"
                                               : "On this data it does no damage");
      }
    }
    drop_cleared(subject);
    return;
  }

  const Trials trials({.reference = subject.prepared,
                       .quantized = subject.quantized,
                       .measurements = subject.measurements,
                       .profile = *subject.profile,
                       .budget = subject.budget,
                       .workers = subject.workers,
                       .recipe = subject.recipe,
                       .ranges = subject.layout.draft.subgraphs.empty() ? nullptr : &subject.ranges,
                       .has_refitted_weights = has_refitted_weights});
  if (trials.baseline().empty()) {
    return;
  }
  Region known;
  for (Finding& finding : subject.findings) {
    if (!finding.predicts_damage || finding.suspicion.empty()) {
      continue;
    }
    if (const Region region = put_to_test(subject, trials, finding); !region.operators.empty()) {
      tell_relief(subject, trials.keeping_in_float(region), finding);
      known.include(region);
    }
  }
  drop_cleared(subject);
  subject.diagnosis = std::make_shared<const Diagnosis>(diagnose(trials, known));
}

}  // namespace tqlint
