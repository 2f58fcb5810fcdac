#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "lint/finding.h"
#include "lint/stages.h"
#include "target/micro/gaps.h"

namespace tqlint {

// What the rules about TFLite Micro have in common. With an Ethos-U they judge what is left to the CPU.

/// Operators of the fit's model that TFLite Micro cannot run, all for one reason.
struct Stopped {
  MicroGap gap;
  std::vector<Place> operators;
};

/// The operators of the fit's model that TFLite Micro has to run. None for another target.
std::vector<Place> operators_for_micro(const Prepared& stage);

/// Those with a gap of these kinds.
std::vector<Stopped> stopped_operators(const Prepared& stage, std::initializer_list<MicroGap::Kind> kinds);

/// An error that says which operators will not run, and why.
Finding stopped_finding(const Prepared& stage, const Stopped& stopped, std::string help);

/// Points a finding at the operators of the user's file that these of the fit's model stand for.
void point_at(const Prepared& stage, std::span<const Place> operators, Finding& finding);

/// For the rules of the graph: whether any of these operators of the user's file falls to TFLite Micro, and
/// has a gap of this kind.
bool stops_micro(const Imported& stage, std::span<const Place> operators, MicroGap::Kind kind);

}  // namespace tqlint
