#include "rules/result/fix_advice.h"

#include <algorithm>

#include "rewrite/channel_classes.h"
#include "rewrite/pad_constant.h"
#include "search/diagnosis.h"

namespace tqlint {
namespace {

/// How many of these tensors have a channel that can be scaled with no change to the float model.
size_t count_scalable(const Subject& subject, std::span<const Place> tensors) {
  const Model& model = subject.prepared;
  const PerTensor<ChannelStatistics> seen =
      channel_statistics(model, subject.profile->samples, {.threads = subject.workers.threads});
  size_t count = 0;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const ChannelClasses classes = channel_classes(model.subgraphs[subgraph], seen.of_subgraph(subgraph));
    const auto can_grow = [&](int member) { return classes.limits[member] > 1; };
    count += std::ranges::count_if(tensors, [&](Place tensor) {
      return tensor.subgraph == subgraph && std::ranges::any_of(classes.of_tensor[tensor.index], can_grow);
    });
  }
  return count;
}

/// It goes after the rule's own remedy, and before the options that were tried.
void add_help(std::string_view line, Finding& finding) {
  const size_t end = std::min({finding.help.find("\nKeeping"), finding.help.find("\nIf the target"),
                               finding.help.find("\nTo accept"), finding.help.size()});
  finding.help.insert(end, fmt::format("\n{}", line));
}

void advise_on_channels(const Subject& subject, Finding& finding) {
  const size_t scalable = count_scalable(subject, finding.suspicion.tensors);
  finding.fixable = scalable == finding.suspicion.tensors.size();
  if (!finding.fixable && scalable > 0) {
    add_help(fmt::format("Try --fix, which can equalize {} of these {} tensors.", scalable,
                         finding.suspicion.tensors.size()),
             finding);
  }
}

void advise_on_loss(const Diagnosis& diagnosis, Finding& finding) {
  if (!diagnosis.loss) {
    return;
  }
  if (diagnosis.loss->source == Loss::Source::weights) {
    add_help("Try --fix, which rounds weights so that their errors offset each other, and corrects biases.",
             finding);
  } else if (diagnosis.loss->source == Loss::Source::rounding) {
    add_help("Try --fix, which chooses ranges by their error, and not by the extremes.", finding);
  }
}

}  // namespace

void advise_on_fix(Subject& subject) {
  for (Finding& finding : subject.findings) {
    if (finding.rule == "mask-constant") {
      finding.fixable = true;
    } else if (finding.rule == "pad-constant") {
      finding.fixable =
          std::ranges::all_of(find_pad_constants(subject.prepared), &PadConstant::only_loses_maxima);
    } else if (finding.rule == "channel-range") {
      advise_on_channels(subject, finding);
    } else if (finding.rule == "accuracy-loss" && subject.diagnosis) {
      advise_on_loss(*subject.diagnosis, finding);
    }
  }
}

}  // namespace tqlint
