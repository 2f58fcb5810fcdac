#include "rewrite/repair.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "model/origins.h"
#include "model/quantized.h"
#include "model/validate.h"
#include "rewrite/attempt.h"
#include "rewrite/carry_metadata.h"
#include "rewrite/input_shapes.h"
#include "rewrite/proof.h"
#include "rewrite/recurrent_loop.h"
#include "rewrite/tidy.h"
#include "target/targets.h"

namespace tqlint {
namespace {

struct Repair {
  void (*apply)(Attempt&);
  std::string_view rule;
};

constexpr std::array repairs{
#define REPAIR(function, rule) Repair{function, rule},
#include "rewrite/repairs.inc"
#undef REPAIR
};

/// Lists each operator once, and gives the last fix those that vanished with no fix naming them.
void locate_operators(const Model& before, Attempt& attempt) {
  std::set<Place> accounted_for = operator_origins(attempt.model);
  for (const Fix& fix : attempt.fixes) {
    accounted_for.insert(fix.operators.begin(), fix.operators.end());
  }
  std::ranges::set_difference(operator_origins(before), accounted_for,
                              std::back_inserter(attempt.fixes.back().operators));
  for (Fix& fix : attempt.fixes) {
    const std::set<Place> distinct(fix.operators.begin(), fix.operators.end());
    fix.operators.assign(distinct.begin(), distinct.end());
  }
}

/// Runs a repair and leaves its model sound. One that gives up has no fixes, and says why.
Attempt attempt_repair(const Repair& repair, const Model& model, const RepairOptions& options,
                       std::span<const Samples> samples) {
  Attempt attempt{.model = model, .options = options, .samples = samples, .rule = repair.rule};
  try {
    repair.apply(attempt);
    if (!attempt.fixes.empty()) {
      tidy(attempt.model);
      carry_metadata(model, attempt.model);
      validate(attempt.model);
      locate_operators(model, attempt);
    }
  } catch (const Error& error) {
    attempt.fixes.clear();
    attempt.refused(fmt::format("The repair was given up: {}.", error.what()));
  }
  return attempt;
}

void keep_if_proven(Attempt attempt, Proof& proof, Repaired& result) {
  const Proof::Verdict verdict = proof.judge(result.model, attempt.model);
  for (Fix& fix : attempt.fixes) {
    if (!verdict.holds) {
      result.refusals.push_back({fix.rule, fmt::format("Undone, as {}: {}", verdict.remark, fix.message)});
      continue;
    }
    if (!verdict.remark.empty()) {
      fix.message += fmt::format(" Only its shapes were checked, as {}.", verdict.remark);
    }
    result.fixes.push_back(std::move(fix));
  }
  if (verdict.holds) {
    result.model = std::move(attempt.model);
  }
}

Repaired try_repairs(const Model& model, const RepairOptions& options, std::span<const Samples> samples,
                     Proof& proof) {
  Repaired result{.model = model};
  for (const Repair& next : repairs) {
    const bool is_demanded = next.apply == pin_shapes && !options.input_shapes.empty();
    if (std::ranges::count(options.skipped_rules, next.rule) > 0 && !is_demanded) {
      continue;
    }
    const size_t earlier_refusals = result.refusals.size();
    const std::vector<Samples> bound = samples_for(result.model, samples);
    Attempt attempt = attempt_repair(next, result.model, options, bound);
    std::ranges::move(attempt.refusals, std::back_inserter(result.refusals));
    if (!attempt.fixes.empty()) {
      keep_if_proven(std::move(attempt), proof, result);
    }
    if (is_demanded && result.refusals.size() > earlier_refusals) {
      fail("--input-shape could not be applied. {}", result.refusals.back().message);
    }
  }
  return result;
}

}  // namespace

void Attempt::store_sizes_that_fit() {
  tidy(model);
  if (const std::optional<int> size = store_workable_sizes(model)) {
    fixed(fmt::format("Stored {} as the default for the inputs' dynamic sizes, because the convolutions do "
                      "not fit the old default. The sizes stay dynamic.",
                      *size),
          {});
  }
}

Repaired repair(const Model& model, const RepairOptions& options, std::span<const Samples> samples) {
  if (!are_usable(samples)) {
    samples = {};
  }
  check_input_shapes(model, options.input_shapes);
  if (first_quantized_operator(model).exists()) {
    return {.model = model};
  }
  // A repair may go wrong only on rare samples, such as those that are masked throughout.
  Proof on_few(samples, options.workers);
  Repaired result = try_repairs(model, options, samples, on_few);
  if (result.fixes.empty() || std::move(on_few).holds_on_all(result.model)) {
    return result;
  }
  Proof on_all(samples, options.workers, Proof::Extent::all);
  return try_repairs(model, options, samples, on_all);
}

std::set<Place> fixable_operators(const Model& model, std::string_view rule, const Device& device) {
  const RepairOptions options{.needs_fixed_shapes = traits_of(device).needs_fixed_shapes,
                              .keeps_loops = traits_of(device).runs_loops(),
                              .device = device};
  std::set<Place> operators;
  Model current = model;
  for (const Repair& next : repairs) {
    const bool paves_the_way = next.apply == pin_shapes && options.needs_fixed_shapes;
    // What these take out is also what other rules find fault with.
    const bool counts = next.rule == rule || next.apply == replace_padding ||
                        (next.apply == fold_transforms && next.rule == "flex-op");
    if ((!counts && !paves_the_way) || first_quantized_operator(model).exists()) {
      continue;
    }
    Attempt attempt = attempt_repair(next, current, options, {});
    for (const Fix& fix : attempt.fixes) {
      if (counts) {
        operators.insert(fix.operators.begin(), fix.operators.end());
      }
    }
    if (!attempt.fixes.empty()) {
      current = std::move(attempt.model);
    }
  }
  return operators;
}

std::vector<Samples> samples_for(const Model& repaired, std::span<const Samples> samples) {
  const std::vector<Entry> entries = entries_of(repaired);
  std::vector<Samples> bound;
  for (size_t i = 0; i < samples.size(); ++i) {
    bound.push_back(samples[i]);
    bound.back().entry = entries.at(i);
  }
  return bound;
}

}  // namespace tqlint
