#include <algorithm>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/data/medium.h"
#include "rules/data/scale_signs.h"
#include "rules/data/sources.h"
#include "rules/data/trial.h"
#include "rules/support/evidence.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

constexpr double trusted_accuracy = 0.8;
constexpr size_t heat_samples = 32;
constexpr size_t final_samples = 200;
constexpr size_t most_finalists = 2;

/// Data that is merely dark or pale can gain a few points from another scale, but not this many.
constexpr double proving_gain = 0.2;

struct Contender {
  Preparation alternative;
  FloatTrial trial;
};

/// What the labels say.
struct Contest {
  FloatTrial current;
  std::vector<Contender> finalists;  ///< The one that was favoured beforehand, if any, comes first.
};

/// The entry's data that has labels: its own, else the evaluation data if that is stored in the same way.
const Samples* labelled_samples(const Subject& subject, const Glimpse& glimpse) {
  if (glimpse.samples.data->labelled_output()) {
    return &glimpse.samples;
  }
  for (const Samples& samples : subject.evaluation) {
    if (samples.entry.subgraph == glimpse.samples.entry.subgraph && samples.data->labelled_output()) {
      const std::optional<Glimpse> other = glimpse_of(samples, glimpse.input);
      const bool is_alike = other && other->stored.name == glimpse.stored.name &&
                            other->feed().normalization == glimpse.feed().normalization;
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

/// Every alternative runs on a few samples, and those that do better than the data as it is on more.
std::optional<Contest> hold_contest(const Subject& subject, const Glimpse& glimpse, const Samples& labelled,
                                    const Preparation* favourite) {
  const auto run = [&](const Preparation& alternative, size_t count) {
    return Contender{alternative,
                     run_float_trial(subject, labelled, glimpse.input, alternative.normalization, count)};
  };
  const Contender as_given = run({"", glimpse.feed().normalization}, heat_samples);
  const bool is_own_data = &labelled == &glimpse.samples;
  if (as_given.trial.right.empty() ||
      (favourite == nullptr && !is_own_data && as_given.trial.accuracy() >= trusted_accuracy)) {
    return std::nullopt;
  }
  const auto score = [](const Contender& contender) { return contender.trial.score(); };
  const bool has_colours = medium_of(glimpse.feed()).channels == 3;
  std::vector<Contender> heat{as_given};  // Of equals, the earlier wins, so the smallest change comes first.
  if (has_colours) {
    heat.push_back(run(with_other_order(as_given.alternative), heat_samples));
  }
  const auto first_encoding = std::ssize(heat);
  for (const Preparation& alternative : alternatives_to(glimpse)) {
    heat.push_back(run(alternative, heat_samples));
  }
  const auto leader = std::ranges::max_element(heat.begin() + first_encoding, heat.end(), {}, score);
  if (has_colours && leader != heat.end()) {
    heat.push_back(run(with_other_order(leader->alternative), heat_samples));
  }
  std::erase_if(heat, [&](const Contender& contender) {
    return score(contender) <= score(as_given) ||
           (favourite != nullptr && contender.alternative.normalization == favourite->normalization);
  });
  std::ranges::stable_sort(heat, std::greater(), score);
  heat.resize(std::min(heat.size(), most_finalists));
  if (favourite != nullptr) {
    heat.insert(heat.begin(), {*favourite, {}});
  }
  if (heat.empty()) {
    return std::nullopt;
  }
  Contest contest{run(as_given.alternative, final_samples).trial, {}};
  for (const Contender& contender : heat) {
    contest.finalists.push_back(run(contender.alternative, final_samples));
  }
  return contest;
}

/// Lets the labels confirm, amend, raise or clear a mismatch.
std::optional<Mismatch> judged(std::optional<Mismatch> mismatch, const Contest& contest) {
  const Contender& first = contest.finalists.front();
  const Contender& best = *std::ranges::max_element(contest.finalists, {},
                                                    [](const Contender& one) { return one.trial.score(); });
  const Contender& winner = mismatch && !best.trial.beats(first.trial) ? first : best;
  if (!winner.trial.beats(contest.current)) {
    return contest.current.beats(first.trial) ? std::nullopt : mismatch;
  }
  return Mismatch{fmt::format("the float model gets only {} of {} right, and {} with {}",
                              share_text(contest.current.accuracy()),
                              counted(contest.current.right.size(), "labelled sample"),
                              share_text(winner.trial.accuracy()), winner.alternative.name),
                  {winner.alternative},
                  mismatch ? mismatch->op : Place{},
                  winner.trial.accuracy() - contest.current.accuracy() >= proving_gain};
}

std::string help_for(const Subject& subject, const Glimpse& glimpse, std::span<const Preparation> fits) {
  const Entry& entry = glimpse.samples.entry;
  const Feed& feed = glimpse.feed();
  const bool has_signatures = subject.calibration.size() > 1;
  const std::string name = has_signatures            ? entry.key + ":" + feed.port.name
                           : entry.inputs.size() > 1 ? feed.port.name
                                                     : "";
  const std::vector<std::string> steps = steps_of(feed.normalization);
  std::string help = fmt::format(
      "The data looks like {}. To give the model {}, pass{}:\n  {}\n", glimpse.stored.name, fits.front().name,
      steps.empty() ? "" : fmt::format(", in place of the options that now {}", listed(steps)),
      flags_for(fits.front().normalization, name));
  if (fits.size() > 1) {
    help += "The training code, or labels, would tell that from these, which also fit:\n";
    for (const Preparation& other : fits.subspan(1)) {
      help += fmt::format("  {}  # {}\n", flags_for(other.normalization, name), other.name);
    }
  }
  return help + "The application must prepare its input in the same way.";
}

std::optional<Finding> check_input(const Subject& subject, const CalibratedEntry& entry, size_t input) {
  const std::optional<Glimpse> glimpse = glimpse_of(entry.samples, input);
  if (!glimpse) {
    return std::nullopt;
  }
  std::optional<Mismatch> mismatch = mismatch_of(subject, *glimpse);
  if (mismatch || accuracy_of(entry).value_or(0) < trusted_accuracy) {
    const Samples* labelled = labelled_samples(subject, *glimpse);
    const Preparation* favourite = mismatch ? &mismatch->fits.front() : nullptr;
    if (const std::optional<Contest> contest =
            labelled == nullptr ? std::nullopt : hold_contest(subject, *glimpse, *labelled, favourite)) {
      mismatch = judged(std::move(mismatch), *contest);
    }
  }
  if (!mismatch) {
    return std::nullopt;
  }
  const Feed& feed = glimpse->feed();
  return Finding{
      .severity = mismatch->is_proven ? Severity::error : Severity::warning,
      .message = fmt::format("input {} gets values of {}, but {}", in_quotes(feed.port.name),
                             range_text(glimpse->fed), mismatch->reason),
      .help = help_for(subject, *glimpse, mismatch->fits),
      .location = {.op = mismatch->op, .tensor = feed.port.tensor, .file = feed.file},
  };
}

std::vector<Finding> check(const Subject& subject) {
  std::vector<Finding> findings;
  for (const CalibratedEntry& entry : calibrated_entries(subject)) {
    for (size_t input = 0; input < entry.samples.data->feeds().size(); ++input) {
      try {
        if (std::optional<Finding> finding = check_input(subject, entry, input)) {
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

Rule preprocess_mismatch_rule() {
  return {
      .id = "preprocess-mismatch",
      .summary = "The samples are not prepared as the model expects",
      .stage = Stage::range,
      .page =
          {.detects =
               "Images or sound in one usual convention (0..255, 0..1, -1..1, ImageNet's mean and deviation, "
               "BGR, 16-bit samples) for a model that takes another. The finding gives the `--mean` and "
               "`--std` that fit. The signs are:\n\n- The model's metadata asks for another range.\n- The "
               "graph starts by dividing by 50 to 260, and the data is normalized already.\n- The first "
               "layer's outputs vary over 20 times as much as its biases, or under 0.06 times, and another "
               "convention brings that within 0.15 to 12 and leaves the outputs responsive. Biases under 0.1 "
               "count as 0.1, and then too large a scale must also reach an LSTM, or give a softmax scores "
               "that span 300.\n- The data is centred on zero, but the first layer cancels a mean above "
               "zero: over 8 channels or more, its biases correlate by -0.9 with the sums of their weights, "
               "and uncentred pixels would have that mean, to within 35%.\n- With labels, if there is "
               "another sign or accuracy is under 80%: another convention gains 5 points, and three standard "
               "errors, on up to 200 samples. Labels overrule the other signs.\n\nIt is an error if labels "
               "show a gain of 20 points or more, and otherwise a warning. Only metadata or labels show 0..1 "
               "in place of -1..1, and only labels RGB in place of BGR.",
           .hurts =
               "Nothing fails, and the quantized model even agrees with the float one on this data. But its "
               "ranges suit values that the application never gives it.",
           .example = "Pixels of 0..255 for a model trained on 0..1: the input's step is 1, so real input is "
                      "rounded to black and white.",
           .remedy = "Share one preprocessing routine between training, calibration and the application."},
      .superseded_by = anywhere({"calib-dtype", "fake-calib"}),
      .check = check,
  };
}

}  // namespace tqlint
