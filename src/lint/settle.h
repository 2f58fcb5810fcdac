#pragma once

#include "lint/subject.h"

namespace tqlint {

/// Takes `subject.profile` if the quantized model is damaged, or an operator stopped it. Comes before the
/// rules of Stage::quantized.
void examine_damage(Subject& subject);

/// Settles each finding that predicts damage: it becomes an error if trials confirm it as a cause, and a note
/// or nothing if they clear it. Then traces what damage is left, as `subject.diagnosis`. A healthy model
/// costs no trial, and with no measurements the predictions stand as they are.
void settle(Subject& subject, bool has_refitted_weights, std::vector<Finding>& findings);

}  // namespace tqlint
