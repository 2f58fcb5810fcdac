#include <algorithm>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/data/medium.h"
#include "rules/data/scale_signs.h"
#include "rules/data/sources.h"
#include "rules/data/trial.h"
#include "rules/support/evidence.h"
#include "runtime/failure.h"

namespace tqlint::preprocess_mismatch_rule {
namespace {

constexpr double trusted_accuracy = 0.8;
constexpr size_t screening_samples = 32;
constexpr size_t final_samples = 200;

/// Data that is merely dark or pale can gain a few points from another scale, but not this many.
constexpr double proving_gain = 0.2;

struct CandidatePreparation {
  Preparation alternative;
  FloatTrial trial;
  bool swaps_colours = false;
};

/// What the labels say.
struct LabelTrials {
  FloatTrial current;
  std::vector<CandidatePreparation>
      shortlist;  ///< The one that was favoured beforehand, if any, comes first.
};

/// The entry's data that has labels: its own, else the evaluation data if that is stored in the same way.
const Samples* labelled_samples(const Calibrated& stage, const TypicalSamples& typical) {
  if (typical.samples.data->labelled_output()) {
    return &typical.samples;
  }
  for (const Samples& samples : stage.evaluation) {
    if (samples.entry.subgraph == typical.samples.entry.subgraph && samples.data->labelled_output()) {
      const std::optional<TypicalSamples> other = typical_samples_of(samples, typical.input);
      const bool is_alike = other && other->stored.name == typical.stored.name &&
                            other->feed().normalization == typical.feed().normalization;
      return is_alike ? &samples : nullptr;
    }
  }
  return nullptr;
}

/// The same values, with red and blue the other way round.
Preparation with_other_order(Preparation alternative) {
  alternative.normalization.to_bgr = !alternative.normalization.to_bgr;
  alternative.name += alternative.name.empty() ? "red and blue swapped" : " with red and blue swapped";
  return alternative;
}

/// Of equals, the earlier. Many models hardly heed the order of the colours, so a swap must lead by more than
/// a standard error.
const CandidatePreparation& best_of(std::span<const CandidatePreparation> candidates) {
  const auto best =
      std::ranges::max_element(candidates, {}, [](const auto& one) { return one.trial.score(); });
  const auto plain = std::ranges::max_element(
      candidates, {}, [](const auto& one) { return std::pair(!one.swaps_colours, one.trial.score()); });
  return best->trial.lead_over(plain->trial) > 1 ? *best : *plain;
}

/// Every alternative, in either order of the colours. The smallest change comes first.
std::vector<CandidatePreparation> candidates_for(const TypicalSamples& typical) {
  std::vector<Preparation> alternatives = alternatives_to(typical);
  alternatives.insert(alternatives.begin(), {"", typical.feed().normalization});
  std::vector<CandidatePreparation> candidates;
  for (const Preparation& alternative : alternatives) {
    candidates.push_back({alternative});
    if (medium_of(typical.feed()).channels == 3) {
      candidates.push_back({.alternative = with_other_order(alternative), .swaps_colours = true});
    }
  }
  candidates.erase(candidates.begin());
  return candidates;
}

/// Every candidate runs on a few samples. Those that do better than the data as it is, and are not clearly
/// beaten by another, run on more.
std::optional<LabelTrials> try_on_labels(const Calibrated& stage, const TypicalSamples& typical,
                                         const Samples& labelled, const Preparation* favourite) {
  const auto run = [&](const Normalization& normalization, size_t count) {
    const Recalibrated other = recalibrate(stage, labelled, typical.input, normalization, count);
    return trial_of({other.samples, other.observed()});
  };
  const FloatTrial as_given = run(typical.feed().normalization, screening_samples);
  const bool is_own_data = &labelled == &typical.samples;
  if (as_given.right.empty() ||
      (favourite == nullptr && !is_own_data && as_given.accuracy() >= trusted_accuracy)) {
    return std::nullopt;
  }
  std::vector<CandidatePreparation> candidates = candidates_for(typical);
  FloatTrial leader = as_given;
  for (CandidatePreparation& candidate : candidates) {
    candidate.trial = run(candidate.alternative.normalization, screening_samples);
    leader = candidate.trial.score() > leader.score() ? candidate.trial : leader;
  }
  std::erase_if(candidates, [&](const CandidatePreparation& candidate) {
    return candidate.trial.score() <= as_given.score() || leader.beats(candidate.trial) ||
           (favourite != nullptr && candidate.alternative.normalization == favourite->normalization);
  });
  if (favourite != nullptr) {
    candidates.insert(candidates.begin(), {*favourite});
  }
  if (candidates.empty()) {
    return std::nullopt;
  }
  for (CandidatePreparation& candidate : candidates) {
    candidate.trial = run(candidate.alternative.normalization, final_samples);
  }
  return LabelTrials{run(typical.feed().normalization, final_samples), std::move(candidates)};
}

/// Lets the labels confirm, amend, raise or clear a mismatch.
std::optional<Mismatch> judged(std::optional<Mismatch> mismatch, const LabelTrials& trials) {
  const CandidatePreparation& best = best_of(trials.shortlist);
  if (best.trial.beats(trials.current)) {
    return Mismatch{fmt::format("the float model gets only {} of {} right, and {} with {}",
                                share_text(trials.current.accuracy()),
                                counted(trials.current.right.size(), "labelled sample"),
                                share_text(best.trial.accuracy()), best.alternative.name),
                    {best.alternative},
                    mismatch ? mismatch->op : Place{},
                    (mismatch && mismatch->is_proven) ||
                        best.trial.accuracy() - trials.current.accuracy() >= proving_gain};
  }
  if (!mismatch || trials.current.beats(trials.shortlist.front().trial)) {
    return std::nullopt;
  }
  // Too few labels to prove the mismatch still rank the conventions that fit.
  const auto score_of = [&](const Preparation& fit) {
    const auto tried =
        std::ranges::find(trials.shortlist, fit.normalization,
                          [](const CandidatePreparation& one) { return one.alternative.normalization; });
    return tried == trials.shortlist.end() ? 0 : tried->trial.score();
  };
  std::ranges::stable_sort(mismatch->fits, std::greater(), score_of);
  return mismatch;
}

Flags flags_that_prepare(const Calibrated& stage, const TypicalSamples& typical, const Preparation& wanted) {
  const Entry& entry = typical.samples.entry;
  const std::string& input = typical.feed().port.name;
  if (stage.calibration.size() > 1) {
    return flags_for(wanted.normalization, entry.key + ":" + input);
  }
  return flags_for(wanted.normalization, entry.inputs.size() > 1 ? input : "");
}

std::string help_for(const Calibrated& stage, const TypicalSamples& typical,
                     std::span<const Preparation> fits) {
  const std::vector<std::string> steps = steps_of(typical.feed().normalization);
  std::string help = fmt::format(
      "The data looks like {}. To give the model {}, pass{}:\n  {}\n", typical.stored.name, fits.front().name,
      steps.empty() ? "" : fmt::format(", in place of the options that now {}", listed(steps)),
      flags_text(flags_that_prepare(stage, typical, fits.front())));
  if (fits.size() > 1) {
    help += "These also fit. Check the training code, or give labelled data, to tell which is right:\n";
    for (const Preparation& other : fits.subspan(1)) {
      help += fmt::format("  {}  # {}\n", flags_text(flags_that_prepare(stage, typical, other)), other.name);
    }
  }
  return help + "The application must prepare its input in the same way.";
}

std::optional<Finding> check_input(const Calibrated& stage, const CalibratedEntry& entry, size_t input) {
  const std::optional<TypicalSamples> typical = typical_samples_of(entry.samples, input);
  if (!typical) {
    return std::nullopt;
  }
  std::optional<Mismatch> mismatch = mismatch_of(stage, entry.observed, *typical);
  if (mismatch || trial_of(entry).accuracy() < trusted_accuracy) {
    const Samples* labelled = labelled_samples(stage, *typical);
    const Preparation* favourite = mismatch ? &mismatch->fits.front() : nullptr;
    if (const std::optional<LabelTrials> trials =
            labelled == nullptr ? std::nullopt : try_on_labels(stage, *typical, *labelled, favourite)) {
      mismatch = judged(std::move(mismatch), *trials);
    }
  }
  if (!mismatch) {
    return std::nullopt;
  }
  const Feed& feed = typical->feed();
  return Finding{
      .severity = mismatch->is_proven ? Severity::error : Severity::warning,
      .message = fmt::format("input {} gets values of {}, but {}", in_quotes(feed.port.name),
                             range_text(typical->fed), mismatch->reason),
      .detail = mismatch->detail,
      .help = help_for(stage, *typical, mismatch->fits),
      .advised = {flags_that_prepare(stage, *typical, mismatch->fits.front())},
      .location = {.op = mismatch->op, .tensor = feed.port.tensor, .file = feed.file},
  };
}

std::vector<Finding> check(const Calibrated& stage) {
  std::vector<Finding> findings;
  for (const CalibratedEntry& entry : calibrated_entries(stage)) {
    for (size_t input = 0; input < entry.samples.data->feeds().size(); ++input) {
      try {
        if (std::optional<Finding> finding = check_input(stage, entry, input)) {
          findings.push_back(std::move(*finding));
        }
      } catch (const OperatorError&) {
        continue;  // The model ran on the data as given, and refuses it rescaled: it holds indices or the
                   // like.
      }
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "preprocess-mismatch",
      .summary = "The samples are not prepared as the model expects",
      .page =
          {.detects =
               "Images or sound that follow one usual convention (0..255, 0..1, -1..1, ImageNet's mean and "
               "deviation, BGR, 16-bit samples) when the model expects another. The evidence is one of "
               "these:\n"
               "\n"
               "- The model's metadata asks for another range.\n"
               "- The model starts by dividing by 50 to 260, and the data is normalized already.\n"
               "- The first layer's outputs vary over 20 times as much as its biases, or under 0.06 times as "
               "much, and another convention brings that ratio within 0.15 to 12.\n"
               "- The data is centred on zero, but the first layer's biases subtract a positive mean, as "
               "they do for uncentred pixels.\n"
               "- A classifier gives every sample nearly the same scores, and tells them apart as raw "
               "pixels.\n"
               "- With labels, another convention gains more accuracy than chance explains. "
               "Labels overrule the other evidence.\n"
               "\n"
               "It is an error if the metadata disagrees, or if labels show a gain of 20 points, which dark "
               "or pale data alone does not give. "
               "The other evidence also fits a model that was trained on unusual values, so it gives a "
               "warning. Only "
               "metadata or labels can tell 0..1 from -1..1, and only labels can tell RGB from BGR.\n"
               "\n"
               "The divisors 50 to 260 cover those of the usual conventions, which are about 58, 127.5 and "
               "255. The other limits are chosen defaults, wide enough that only a scale that is far off is "
               "reported without labels.",
           .hurts =
               "Nothing fails, and the quantized model even agrees with the float one on this data. But its "
               "ranges suit values that the application never gives it.",
           .example = "Pixels of 0..255 for a model trained on 0..1: the input's step is 1, so real input is "
                      "rounded to black and white.",
           .remedy = "Pass the `--mean` and `--std` that the finding gives. Use the same preprocessing in "
                     "training, calibration and the application."},
      .superseded_by = anywhere({"calib-dtype", "fake-calib"}),
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::preprocess_mismatch_rule
