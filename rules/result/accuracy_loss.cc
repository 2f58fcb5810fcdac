#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "measure/reals.h"
#include "model/layer_name.h"
#include "model/links.h"

namespace tqlint {
namespace {

// The limits that hold when the user gives no budget.
constexpr double least_sqnr_db = 15;
constexpr double most_drop_points = 3;
constexpr double least_agreement = 0.9;

double percent(size_t part, size_t whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

/// McNemar's test: rounding flips some answers each way, and a real loss flips clearly more the wrong way.
bool beyond_chance(const Choices& choices) {
  const auto lost = static_cast<double>(choices.lost);
  const auto gained = static_cast<double>(choices.gained);
  return lost - gained > 2 * std::sqrt(lost + gained);
}

/// The layers that an output lays side by side, such as a detector's boxes and scores.
std::vector<const LayerMeasurement*> parts_of(const Subject& subject, Place output) {
  const Subgraph& graph = subject.quantized.model.subgraphs[output.subgraph];
  const Links links = links_of(graph);
  std::vector<const LayerMeasurement*> parts;
  std::vector<std::pair<int, bool>> pending{{output.index, false}};  // With whether a join reads it.
  std::vector<bool> seen(graph.tensors.size());
  while (!pending.empty()) {
    const auto [tensor, is_part] = pending.back();
    pending.pop_back();
    if (tensor == absent || seen[tensor] || links.producer[tensor] == absent) {
      continue;
    }
    seen[tensor] = true;
    for (const LayerMeasurement& layer : subject.measurements.layers) {
      if (is_part && layer.op.subgraph == output.subgraph && layer.tensor == tensor &&
          layer.accumulated.count > 0) {
        parts.push_back(&layer);
      }
    }
    const Operator& op = graph.operators[links.producer[tensor]];
    const bool keeps_all = op.code == OpCode::RESHAPE || op.code == OpCode::TRANSPOSE ||
                           op.code == OpCode::SQUEEZE || op.code == OpCode::QUANTIZE ||
                           op.code == OpCode::DEQUANTIZE;
    if (op.code == OpCode::CONCATENATION) {
      for (const int input : op.inputs) {
        pending.emplace_back(input, true);
      }
    } else if (keeps_all) {
      pending.emplace_back(op.input(0), false);
    }
  }
  return parts;
}

std::optional<std::string> lost_signal(const Subject& subject, const OutputMeasurement& output) {
  if (output.deviation.count == 0 || !is_real_valued(subject.quantized.model.tensor(output.port.tensor))) {
    return std::nullopt;
  }
  const double whole = output.deviation.sqnr_db();
  const double centred = output.deviation.centred_sqnr_db();
  if (centred < least_sqnr_db) {
    return whole < least_sqnr_db
               ? fmt::format("has {:.1f} dB of signal over noise, where {} dB is the least to trust", whole,
                             least_sqnr_db)
               : fmt::format(
                     "has {:.1f} dB of signal over noise, but only {:.1f} dB once its mean is removed", whole,
                     centred);
  }
  for (const LayerMeasurement* part : parts_of(subject, output.port.tensor)) {
    if (part->accumulated.centred_sqnr_db() < least_sqnr_db) {
      return fmt::format("has {:.1f} dB as a whole, but only {:.1f} dB in the part that comes from {}", whole,
                         part->accumulated.centred_sqnr_db(),
                         quoted_layer(subject.quantized.model, part->op));
    }
  }
  return std::nullopt;
}

std::string accuracy_text(const Choices& choices) {
  return fmt::format("falls from {:.1f}% to {:.1f}% in top-1 accuracy",
                     percent(choices.right_in_float, choices.labelled),
                     percent(choices.right(), choices.labelled));
}

std::string agreement_text(const Choices& choices) {
  return fmt::format("gives the float model's answer only {:.1f}% of the time",
                     percent(choices.agreed, choices.count));
}

double drop_points(const Choices& choices) {
  return choices.labelled > 0
             ? percent(choices.lost, choices.labelled) - percent(choices.gained, choices.labelled)
             : 100 - percent(choices.agreed, choices.count);
}

std::vector<std::string> damage_to(const Subject& subject, const OutputMeasurement& output) {
  const Choices& choices = output.choices;
  const bool is_integer = !is_real_valued(subject.quantized.model.tensor(output.port.tensor));
  std::vector<std::string> signs;
  if (choices.labelled > 0 && drop_points(choices) > most_drop_points && beyond_chance(choices)) {
    signs.push_back(accuracy_text(choices));
  }
  if (is_integer && choices.count > 0 && percent(choices.agreed, choices.count) < 100 * least_agreement) {
    signs.push_back(agreement_text(choices));
  }
  if (std::optional<std::string> sign = lost_signal(subject, output)) {
    signs.push_back(std::move(*sign));
  }
  return signs;
}

std::vector<std::string> overruns(const Budget& budget, const OutputMeasurement& output) {
  const Choices& choices = output.choices;
  std::vector<std::string> signs;
  if (budget.max_drop_points && choices.count > 0 && drop_points(choices) > *budget.max_drop_points) {
    signs.push_back(fmt::format("{}, and --max-drop is {}",
                                choices.labelled > 0 ? accuracy_text(choices) : agreement_text(choices),
                                *budget.max_drop_points));
  }
  if (budget.min_sqnr_db && output.deviation.sqnr_db() < *budget.min_sqnr_db) {
    signs.push_back(fmt::format("has {:.1f} dB of signal over noise, and --min-sqnr is {}",
                                output.deviation.sqnr_db(), *budget.min_sqnr_db));
  }
  return signs;
}

/// The layer that adds the most noise of its own, not counting those that only pass it on.
const LayerMeasurement* noisiest_layer(const Subject& subject) {
  const LayerMeasurement* noisiest = nullptr;
  for (const LayerMeasurement& layer : subject.measurements.layers) {
    const bool is_worse = noisiest == nullptr || layer.local.sqnr_db() < noisiest->local.sqnr_db() - 0.01;
    if (layer.local.count > 0 && is_worse) {
      noisiest = &layer;
    }
  }
  return noisiest;
}

void point_at_noisiest_layer(const Subject& subject, Finding& finding) {
  const LayerMeasurement* layer = noisiest_layer(subject);
  if (layer == nullptr) {
    return;
  }
  const Model& model = subject.quantized.model;
  finding.message += fmt::format(". The layer that loses the most by itself is the {} of {}, at {:.1f} dB",
                                 printable(name_of(model.op(layer->op))), quoted_layer(model, layer->op),
                                 layer->local.sqnr_db());
  finding.location = {.op = model.op(layer->op).origin};
  if (subject.wants_quantizing) {
    finding.help += fmt::format(
        " To see what that layer costs, keep it in float:\n  --keep-float {}\nIf the target runs 16-bit "
        "activations, "
        "try --activations int16. To accept a loss, set a budget with --min-sqnr or --max-drop.",
        in_quotes(layer_name(model.subgraphs[layer->op.subgraph], model.op(layer->op))));
  }
}

std::vector<Finding> check(const Subject& subject) {
  const Budget& budget = subject.budget;
  const bool has_budget = budget.min_sqnr_db || budget.max_drop_points;
  std::vector<std::string> damaged;
  for (const OutputMeasurement& output : subject.measurements.outputs) {
    const std::vector<std::string> signs = has_budget ? overruns(budget, output) : damage_to(subject, output);
    if (!signs.empty()) {
      damaged.push_back(fmt::format("output {} {}", in_quotes(output.port.name), listed(signs)));
    }
  }
  if (damaged.empty()) {
    return {};
  }
  Finding finding{
      .message = fmt::format("the quantized model {}: {}", has_budget ? "misses its budget" : "is damaged",
                             damaged.front()),
      .help = "Check first that the calibration data is preprocessed as the model's real input is.",
  };
  for (const std::string& other : std::span(damaged).subspan(1)) {
    finding.message += "; " + other;
  }
  point_at_noisiest_layer(subject, finding);
  return {finding};
}

}  // namespace

Rule accuracy_loss_rule() {
  return {
      .id = "accuracy-loss",
      .summary = "The quantized model is damaged, or misses its budget",
      .stage = Stage::result,
      .page =
          {.detects =
               "With no budget: an output, or a part that is concatenated into one, with under 15 dB of "
               "signal "
               "over noise once its mean is removed; top-1 accuracy that falls by more than 3 points and by "
               "more than chance explains (McNemar's test, at two deviations); or an integer output that "
               "agrees with the float model's less than 90% of the time. `--min-sqnr` and `--max-drop` "
               "replace these limits.",
           .hurts = "The converter gives no sign of it: the model loads, runs and answers wrongly.",
           .example = "Class scores of 0 to 1 concatenated with box coordinates of 0 to 640.",
           .remedy =
               "Check the data's preprocessing. Then keep the layers with the worst own error in float or in "
               "16 bits, with `--keep-float` or `--keep-int16`."},
      .messages = {"Tensor range is too wide to be quantized."},
      .check = check,
  };
}

}  // namespace tqlint
