#pragma once

#include <algorithm>
#include <functional>
#include <string_view>
#include <variant>
#include <vector>

#include "lint/finding.h"
#include "lint/stage_set.h"
#include "target/targets.h"

namespace tqlint {

/// A rule's page in the manual, in Markdown.
struct Page {
  std::string_view detects;
  std::string_view hurts;
  std::string_view example;
  std::string_view remedy;
};

/// What a rule does at one stage. The parameter of `find` says which: `Check{find}` or `Check{find, lacks}`.
template <class Stage>
struct Check {
  std::function<std::vector<Finding>(const Stage&)> find;

  /// Why the run cannot tell whether the rule holds, as in "the target is not micro". Empty if it can.
  std::function<std::string_view(const Stage&)> lacks;
};

template <class Stage, class... Lacks>
Check(std::vector<Finding> (*)(const Stage&), Lacks...) -> Check<Stage>;

using AnyCheck =
    std::variant<Check<SourceGraph>, Check<Imported>, Check<Prepared>, Check<Sampled>, Check<Calibrated>,
                 Check<Measured>, Check<Diagnosed>, Check<Finished>, Check<RunFailure>>;

/// A command as a page shows it, after "tqlint".
struct Invocation {
  std::string_view operands;  ///< Empty for no command.
  Flags flags;

  /// Null if it has none of this name.
  const Flag* flag(std::string_view name) const {
    const auto found = std::ranges::find(flags, name, &Flag::name);
    return found == flags.end() ? nullptr : &*found;
  }
};

struct Rule {
  std::string_view id;
  std::string_view summary;
  Page page;
  /// What other tools print for this cause. Any number stands for a number, capitals for themselves, `<op>`
  /// for a builtin, `<type>` for a type, and any text for another `<placeholder>`. `a|b` is either word, `a*`
  /// any that starts so, and the phrases round ` ... ` may stand anywhere. Of those that fit, the one with
  /// the most rare words wins.
  std::vector<std::string_view> messages;
  std::vector<std::string_view> general_messages;  ///< They count only where no rule's `messages` fit.
  /// How to look for the cause, where that does not follow from its targets or its stage.
  Invocation command;
  std::vector<SameCause> superseded_by;

  /// The manual lists the rule under the stage of the first. A rule with none is only a page.
  std::vector<AnyCheck> checks;
  std::vector<Target> targets;  ///< Its checks run for no other. Empty for all.

  bool needs_baseline = false;  ///< It compares the run with an earlier one.
  /// For a run without --fix: says what that would do for a finding, where it takes more than a repair of the
  /// graph.
  void (*advise_fix)(const Stages& stages, Finding& finding) = nullptr;

  /// A check that only `explain` runs, since few applications mind what it finds.
  std::vector<Finding> (*when_asked)(const Model&) = nullptr;

  template <class Stage>
  bool belongs_to() const {
    return !checks.empty() && std::holds_alternative<Check<Stage>>(checks.front());
  }
};

}  // namespace tqlint
