#include <algorithm>

#include "lint/context.h"
#include "model/links.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/suspects.h"

namespace tqlint::dsp_frontend_rule {
namespace {

/// A longer way from the input to the logarithm is a network, and not its front end.
constexpr size_t most_operators = 64;

bool takes_magnitude(const Subgraph& graph, const Operator& op) {
  return op.code == OpCode::COMPLEX_ABS || op.code == OpCode::SQUARE ||
         (op.code == OpCode::MUL && op.input(0) == op.input(1)) ||
         (op.code == OpCode::POW && extreme_constant(graph, op.input(1)) == 2);
}

/// An FFT, or a product with a table of sines.
bool transforms(const Operator& op) {
  return op.code == OpCode::RFFT2D || op.code == OpCode::CONV_2D || is_a(op, Category::product);
}

/// The operators that a LOG's operand comes from, in order, with the LOG. None if they are too many.
std::set<int> operators_up_to(const Subgraph& graph, const Links& links, int log) {
  std::set<int> found;
  std::vector<int> pending{log};
  while (!pending.empty() && found.size() <= most_operators) {
    const int index = pending.back();
    pending.pop_back();
    if (index == absent || !found.insert(index).second) {
      continue;
    }
    for (const int input : graph.operators[index].inputs) {
      const bool is_signal = input != absent && (graph.tensors[input].type == TensorType::FLOAT32 ||
                                                 graph.tensors[input].type == TensorType::COMPLEX64);
      pending.push_back(is_signal ? links.producer[input] : absent);
    }
  }
  return found.size() <= most_operators ? found : std::set<int>{};
}

/// One transform, then a magnitude; before that, only framing and windowing.
bool computes_spectrum(const Subgraph& graph, const Links& links, const std::set<int>& operators) {
  // With an exponential before it, the logarithm is that of a softplus or the like.
  if (std::ranges::any_of(operators, [&](int index) { return graph.operators[index].code == OpCode::EXP; })) {
    return false;
  }
  return std::ranges::any_of(operators, [&](int index) {
    if (!takes_magnitude(graph, graph.operators[index])) {
      return false;
    }
    const std::set<int> before = operators_up_to(graph, links, index);
    return std::ranges::count_if(before, [&](int op) { return transforms(graph.operators[op]); }) == 1;
  });
}

std::optional<Finding> check_log(const Prepared& stage, const std::set<Place>& rounded, const Links& links,
                                 Place log) {
  const Model& model = stage.prepared;
  const Subgraph& graph = model.subgraphs[log.subgraph];
  const std::set<int> operators = operators_up_to(graph, links, log.index);
  if (!rounded.contains({log.subgraph, model.op(log).input(0)}) ||
      !computes_spectrum(graph, links, operators)) {
    return std::nullopt;
  }
  Finding finding = suspect(stage, log, {.is_worth_a_note = true});
  for (const int index : operators) {
    for (const int input : graph.operators[index].inputs) {
      if (rounded.contains({log.subgraph, input}) && !graph.tensors[input].is_constant()) {
        finding.suspects.tensors.push_back({log.subgraph, input});
      }
    }
  }
  finding.message = fmt::format("the model computes a log spectrum in the {} operators up to the LOG of {}",
                                operators.size(), quoted_layer(model, log));
  finding.detail =
      ". A spectrum spans more orders of magnitude than int8 can hold, so the quiet bins "
      "round to zero before the logarithm";
  finding.help = "Compute the log features in the application, and export the model without that front end." +
                 head_extraction_advice(stage, std::array{model.op(log).origin});
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  const std::set<Place> rounded = rounded_tensors(stage);
  std::vector<Links> links;
  std::ranges::transform(stage.prepared.subgraphs, std::back_inserter(links), links_of);
  std::vector<Finding> findings;
  for (const Place place : operator_places(stage.prepared)) {
    if (stage.prepared.op(place).code != OpCode::LOG) {
      continue;
    }
    if (std::optional<Finding> finding = check_log(stage, rounded, links[place.subgraph], place)) {
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "dsp-frontend",
      .summary = "The model computes a log spectrum in integers",
      .page = {.detects = "A LOG within 64 operators of the input that follows the magnitude or square of a "
                          "Fourier transform. The transform can be an RFFT2D, or a product or convolution "
                          "with a table of sines. Without data it is a warning. With data it is an error if "
                          "rounding the front end alone damages an output, and otherwise a note. A LOG that "
                          "is further than 64 operators from the input is taken for a part of the network.",
               .hurts = "Speech has bins 60 dB and more below the loudest. In 8 bits they are all zero, and "
                        "the logarithm turns zero into one large negative number. Dynamic-range "
                        "quantization, which keeps activations in float, hides this.",
               .example =
                   "`tf.math.log(tf.abs(tf.signal.stft(audio, 480, 160)) + 1e-6)` as a model's first layers.",
               .remedy = "Compute the features outside the model, or keep the front end in float."},
      .checks = {Check{check, lacks_float_model}},
  };
}

}  // namespace tqlint::dsp_frontend_rule
