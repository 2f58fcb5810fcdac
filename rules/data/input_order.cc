#include <algorithm>
#include <iterator>

#include "base/shell.h"
#include "base/text.h"
#include "lint/rule.h"
#include "rules/data/sources.h"
#include "rules/data/swapped_sources.h"
#include "rules/support/operators.h"

namespace tqlint::input_order_rule {
namespace {

constexpr std::string_view mismatch_failure = "Cannot set tensor: Dimension mismatch";

std::string prefix_of(const GivenSamples& given, bool has_signatures) {
  return has_signatures ? printable(given.samples.entry.key) + ":" : "";
}

std::optional<Finding> missing_inputs(const GivenSamples& given, bool has_signatures) {
  const Entry& entry = given.samples.entry;
  const std::string prefix = prefix_of(given, has_signatures);
  std::vector<std::string> names;
  Finding finding{.help =
                      "Name any state that an output feeds back with --state. Give each other input its "
                      "samples, or an .npz with an array for each input's name:\n "};
  for (const Feed& feed : given.samples.data->feeds()) {
    if (feed.file.empty() && !feed.carried) {
      finding.location.tensor = names.empty() ? feed.port.tensor : finding.location.tensor;
      finding.help += fmt::format(" {} {}=PATH", given.option, printable(for_shell(prefix + feed.port.name)));
      names.push_back(in_quotes(feed.port.name));
    }
  }
  if (names.empty()) {
    return std::nullopt;
  }
  finding.message =
      fmt::format("{} gives no samples for {} {}{}", given.option, names.size() > 1 ? "inputs" : "input",
                  listed(names), has_signatures ? " of signature " + in_quotes(entry.key) : "");
  return finding;
}

std::optional<Finding> unequal_counts(const GivenSamples& given) {
  std::vector<Feed> feeds = given.samples.data->feeds();
  std::erase_if(feeds,
                [](const Feed& feed) { return feed.file.empty() || !feed.fed_shape || feed.count == 0; });
  const auto odd =
      std::ranges::find_if(feeds, [&](const Feed& feed) { return feed.count != feeds.front().count; });
  if (odd == feeds.end()) {
    return std::nullopt;
  }
  return Finding{
      .message =
          fmt::format("input {} has {} in {}, but input {} has {} in {}", in_quotes(feeds.front().port.name),
                      counted(feeds.front().count, "sample"), source_text(feeds.front()),
                      in_quotes(odd->port.name), odd->count, source_text(*odd)),
      .help = "Give every input the same number of samples. Each run of the model takes one from each.",
      .location = {.tensor = odd->port.tensor, .file = odd->file},
  };
}

std::optional<Finding> swapped_inputs(const Model& model, const GivenSamples& given, bool has_signatures) {
  const std::vector<Feed>& feeds = given.samples.data->feeds();
  const std::vector<size_t> order = fitting_order(model, feeds);
  std::vector<std::string> moves;
  std::string flags;
  Finding finding{.explains = {std::string(mismatch_failure)}};
  bool is_from_archive = false;
  for (size_t input = 0; input < order.size(); ++input) {
    if (order[input] == input) {
      continue;
    }
    const Feed& source = feeds[order[input]];
    const Port& port = feeds[input].port;
    if (moves.empty()) {
      finding.location = {.tensor = port.tensor, .file = feeds[input].file};
    }
    moves.push_back(fmt::format("{} fits {}", source_text(source), in_quotes(port.name)));
    flags += fmt::format(" {} {}={}", given.option,
                         printable(for_shell(prefix_of(given, has_signatures) + port.name)),
                         printable(for_shell(source.file)));
    is_from_archive = is_from_archive || !source.array.empty();
  }
  if (moves.empty()) {
    return std::nullopt;
  }
  finding.message =
      fmt::format("the samples of {} inputs have changed places: {}", moves.size(), listed(moves));
  finding.help = "The converter may have reordered the inputs. ";
  finding.help += is_from_archive ? "Name each array for the input that it fits." : "Pass:\n " + flags;
  return finding;
}

std::vector<Finding> check(const Sampled& stage) {
  const bool has_signatures = entries_of(stage.model).size() > 1;
  std::vector<Finding> findings;
  for (const GivenSamples& given : given_samples(stage)) {
    std::ranges::move(
        those_found({missing_inputs(given, has_signatures),
                     swapped_inputs(stage.model, given, has_signatures), unequal_counts(given)}),
        std::back_inserter(findings));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "input-order",
      .summary = "The data does not match the model's inputs one for one",
      .page =
          {.detects = "An input or a signature that gets no samples, inputs that get different numbers of "
                      "them, and samples that fit the inputs only in another order.",
           .hurts =
               "TensorFlow matches a list of arrays to the file's inputs, whose order need not be the source "
               "model's. Swapped inputs of one shape give no error at all.",
           .example = "One `.npy` file for a model that takes a frame and a state.",
           .remedy = "Name each input: `--data NAME=PATH`, or an `.npz` with an array for each."},
      .messages = {"Invalid input size: expected 3 items got 1 items.",
                   "Invalid number of inputs provided for running a SignatureDef",
                   "Invalid Input name (<name>) for SignatureDef",
                   "The model requires 2 arguments but 1 was provided.", "Input tensor 3 lacks data"},
      .general_messages = {"t->dims->data[d] != t0->dims->data[d]",
                           "Given shapes, <shapes> are not broadcastable."},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::input_order_rule
