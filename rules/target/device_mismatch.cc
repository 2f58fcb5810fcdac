#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "board/examine.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "rules/support/operators.h"
#include "target/targets.h"

namespace tqlint::device_mismatch_rule {
namespace {

using Result = Examination::Result;

std::string steps_text(double steps) {
  return counted(static_cast<size_t>(steps), "step");
}

std::string gap_text(const Gap& gap) {
  return fmt::format("{} of {} differ; at worst, element {} of sample {} is {:.6g} and should be {:.6g}",
                     gap.differing, counted(gap.count, "value"), gap.element, gap.sample, gap.captured,
                     gap.predicted);
}

std::string actions_of(const std::vector<Mistake>& mistakes, std::string_view joint) {
  std::string text;
  for (const Mistake& mistake : mistakes) {
    text += fmt::format("{}{}{}", text.empty() ? "" : joint, mistake.action,
                        mistake.also_wraps ? ", and large values wrap around" : "");
  }
  return text;
}

std::string scales_text(const Model& model, const Entry& entry) {
  std::vector<std::string> parts;
  for (const std::vector<Port>* ports : {&entry.inputs, &entry.outputs}) {
    for (const Port& port : *ports) {
      const Tensor& tensor = model.tensor(port.tensor);
      if (const std::optional<Affine> affine = affine_in(tensor)) {
        parts.push_back(
            fmt::format("\n  {}: {}, {}", in_quotes(port.name), name_of(tensor.type), affine_text(*affine)));
      }
    }
  }
  return fmt::format("{}", fmt::join(parts, ""));
}

void tell_mistake(const Examination& found, const std::string& what, Finding& finding) {
  const std::string fit =
      found.residue.differing == 0 ? "exactly" : "to within " + steps_text(found.residue.largest);
  finding.message = fmt::format("the application {}", actions_of(found.mistakes, ", and "));
  finding.detail = fmt::format(": that gives {} {}. As it stands, {}", what, fit, gap_text(found.gap));
  if (!found.rivals.empty()) {
    finding.help = fmt::format("On these samples, the result would be the same if it {}.\n",
                               actions_of(found.rivals, ", or if it "));
  }
  for (const Mistake& mistake : found.mistakes) {
    finding.help += fmt::format("{}{}", &mistake == &found.mistakes.front() ? "" : " ", mistake.remedy);
  }
}

std::string next_step(const Examination& found, Side side) {
  if (side == Side::inputs) {
    return "Check that the device had the first samples of --data, in order, and that it resizes, crops and "
           "normalizes them as tqlint does; --save-samples shows how.";
  }
  if (found.are_inputs_captured) {
    return "The model was run on the device's own inputs, so they are not the cause. Check that the device "
           "has this same file, that the outputs are read before their memory is used again, and that any "
           "state is reset between samples. Then suspect its kernels.";
  }
  return "Check that the device had this same file, and the first samples of --data in order. Then print the "
         "input tensor just before the model runs, and pass that as --captured-input.";
}

Finding finding_of(const Examination& found, Side side, const Model& model, const Entry& entry) {
  const Capture& capture = *found.gap.capture;
  const std::string what = fmt::format("the captured {} {}", name_of(side), in_quotes(capture.port.name));
  const std::string_view source = found.are_inputs_captured ? " for the captured input" : "";
  Finding finding{.location = {.file = capture.file}};
  switch (found.result) {
    case Result::identical:
      finding.severity = Severity::note;
      finding.message = fmt::format("{} is as it should be{}: all {} agree", what, source,
                                    counted(found.gap.count, "value"));
      break;
    case Result::rounding:
      finding.severity = Severity::note;
      finding.message = fmt::format("{} is off by no more than rounding{}", what, source);
      finding.detail =
          fmt::format(": {} of {} differ, by at most {}, and up to {} can be expected", found.gap.differing,
                      counted(found.gap.count, "value"), steps_text(found.gap.largest), found.tolerance);
      finding.help =
          side == Side::inputs
              ? "A cast truncates. To agree exactly, round first, as lroundf does."
              : "Kernels round in different ways. Compare with a tolerance, and see `target-drift`.";
      break;
    case Result::mistake:
      tell_mistake(found, what, finding);
      finding.help += scales_text(model, entry);
      break;
    case Result::unexplained:
      finding.message = fmt::format("{} is wrong{}, and no mistake that tqlint knows explains it: {}", what,
                                    source, gap_text(found.gap));
      finding.detail = fmt::format(". Rounding would explain {}", steps_text(found.tolerance));
      finding.help = found.is_stuck ? "Every sample gave the same values. Check that each one is copied into "
                                      "the tensor, and that the model runs and reports no error.\n"
                                    : "";
      finding.help += next_step(found, side);
      break;
  }
  return finding;
}

std::vector<Capture> those_of(const Entry& entry, std::vector<Capture> captures) {
  std::erase_if(captures,
                [&](const Capture& capture) { return capture.port.tensor.subgraph != entry.subgraph; });
  return captures;
}

std::string_view lacks_captures(const Diagnosed& stage) {
  return stage.captures ? "" : "there is no --captured-input or --captured-output";
}

std::vector<Finding> check(const Diagnosed& stage) {
  if (!stage.captures) {
    return {};
  }
  const Model& model = stage.deployed->model;
  std::vector<Finding> findings;
  for (const Samples& samples : stage.measured_on) {
    const std::vector<Capture> inputs = those_of(samples.entry, stage.captures->inputs);
    const std::vector<Capture> outputs = those_of(samples.entry, stage.captures->outputs);
    const TestVectors vectors =
        first_samples(stage.prepared, *stage.deployed, samples, most_examined_samples);
    for (const Capture& input : inputs) {
      findings.push_back(
          finding_of(examine_input(model, vectors, input), Side::inputs, model, vectors.entry));
    }
    if (!outputs.empty()) {
      const Examination found =
          examine_outputs(model, vectors, rounding_of(stage.config.device), inputs, outputs);
      findings.push_back(finding_of(found, Side::outputs, model, vectors.entry));
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "device-mismatch",
      .summary = "What a device took or gave differs from what the model should",
      .page = {.detects =
                   "`tqlint compare` checks `--captured-input` and `--captured-output` against the values "
                   "expected for the first samples of the data. If they differ, it simulates common mistakes "
                   "and names the one that reproduces them: a missing or negated zero point, overflow, a "
                   "plain cast, multiplying by the scale, swapped or planar channels, no normalization, or "
                   "an output read with the wrong sign. A mistake or an unexplained difference is an error. "
                   "Agreement and rounding differences are notes.",
               .hurts = "Nothing fails. The model is accurate on the desktop and poor on the device.",
               .example = "`memcpy(input->data.int8, pixels, size)`, where the input's zero point is -128.",
               .remedy =
                   "Convert as the finding says; see `io-scaling`. `--save-self-test` writes inputs that are "
                   "quantized already, which separates a fault in the application from one in the runtime."},
      .command = {"compare FLOAT.tflite INT8.tflite",
                  {{"data", "SAMPLES"}, {"captured-output", "serial.log"}}},
      .checks = {Check{check, lacks_captures}},
  };
}

}  // namespace tqlint::device_mismatch_rule
