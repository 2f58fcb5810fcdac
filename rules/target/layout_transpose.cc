#include <algorithm>
#include <set>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/origins.h"
#include "ops/table.h"
#include "rewrite/relayout.h"
#include "rewrite/repair.h"
#include "rules/support/operators.h"

namespace tqlint::layout_transpose_rule {
namespace {

bool needs_channels_last(const Operator& op) {
  return is_a(op, {Category::convolution, Category::pooling, Category::resize});
}

/// For each tensor, whether a layer that needs the channels last reads it or writes it, be it through
/// operators that work in any layout. Attention has the same permutations, but no such layer.
std::vector<bool> image_tensors(const GraphView& view) {
  std::vector<int> pending;
  for (const Operator& op : view.graph().operators) {
    if (needs_channels_last(op)) {
      std::ranges::copy(op.inputs, std::back_inserter(pending));
      std::ranges::copy(op.outputs, std::back_inserter(pending));
    }
  }
  std::vector<bool> is_image(view.graph().tensors.size());
  std::set<int> crossed{absent};
  while (!pending.empty()) {
    const int tensor = pending.back();
    pending.pop_back();
    if (tensor == absent || is_image[tensor]) {
      continue;
    }
    is_image[tensor] = true;
    std::vector<int> neighbours{view.producer(tensor)};
    std::ranges::copy(view.readers(tensor), std::back_inserter(neighbours));
    for (const int op : neighbours) {
      if (!view.graph().tensors[tensor].is_constant() && crossed.insert(op).second) {
        std::ranges::copy(movable_operands(view, op), std::back_inserter(pending));
      }
    }
  }
  return is_image;
}

/// The operand that has the channels last, if the operator is a transpose to or from that layout.
int channels_last_side(const GraphView& view, int op) {
  const Permutation permutation = permutation_of(view, op);
  if (permutation == Permutation{0, 2, 3, 1}) {
    return view.output(op);
  }
  return permutation == Permutation{0, 3, 1, 2} ? view.input(op) : absent;
}

std::vector<Place> layout_transposes(const Model& model) {
  std::vector<Place> found;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const GraphView view(model.subgraphs[subgraph]);
    const std::vector<bool> is_image = image_tensors(view);
    for (int op = 0; op < view.size(); ++op) {
      if (const int side = channels_last_side(view, op); side != absent && is_image[side]) {
        found.push_back({subgraph, op});
      }
    }
  }
  return found;
}

size_t values_copied(const Model& model, std::span<const Place> transposes) {
  size_t count = 0;
  for (const Place place : transposes) {
    count +=
        checked_element_count(model.tensor({place.subgraph, model.op(place).input(0)}).shape).value_or(0);
  }
  return count;
}

std::vector<Finding> check(const Prepared& stage) {
  const Model& model = stage.prepared;
  const std::vector<Place> transposes = layout_transposes(model);
  if (transposes.empty()) {
    return {};
  }
  Finding finding{
      .severity = Severity::note,
      .help = worded_for(
          model,
          {
              .general = "Export with the channels last.",
              .onnx2tf = "Let onnx2tf make the inputs and outputs channels last: do not pass -k or -kat.",
          }),
      .location = {.op = model.op(transposes.front()).origin}};
  if (producer_of(model) == Producer::litert_torch) {
    finding.help = "Export with the channels last:\n  litert_torch.to_channel_last_io(model, args=[0])";
  }
  finding.covers = origins_of(model, transposes);
  finding.message = fmt::format("converting between channels first and last copies {} on every run",
                                counted(values_copied(model, transposes), "value"));
  finding.detail = fmt::format(". That is the work of {}{}", operator_text(model, transposes.front()),
                               and_more(transposes.size(), "transpose"));

  const std::set<Place> removable = fixable_operators(model, "layout-transpose");
  const auto needless =
      std::ranges::count_if(finding.covers, [&](Place origin) { return removable.contains(origin); });
  if (needless > 0) {
    finding.detail += fmt::format(". {} of them can be removed", needless);
    finding.severity = traits_of(stage.config.device).has_xnnpack ? Severity::note : Severity::warning;
  }
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "layout-transpose",
      .summary = "A channels-first export left transposes in the graph",
      .page = {.detects =
                   "PyTorch and ONNX put the channels first, and this format puts them last. Importers "
                   "bridge that with a TRANSPOSE at the interface or around each convolution. It is a note, "
                   "or for a microcontroller or an accelerator a warning if some undo each other.",
               .hurts =
                   "Each one copies a whole activation. An accelerator that lacks the permutation hands it "
                   "to the CPU. The builtin convolutions and pools take only channels last (NHWC). An "
                   "importer that loses track of the layout leaves one operand channels first (NCHW), and "
                   "the shapes no longer fit.",
               .example =
                   "A model from onnx-tf, with the permutations [0,2,3,1] and [0,3,1,2] around every layer.",
               .remedy = "`--fix` removes those that undo each other. To remove the rest, export channels "
                         "last: convert with onnx2tf, or wrap the model in "
                         "`litert_torch.to_channel_last_io`. If onnx2tf stops on shapes, keep the input's "
                         "layout with `-kat`, or transpose that operand in a `-prf` file."},
      .messages = {"TRANSPOSE 2 Operation not supported ... TPU|edgetpu",
                   "TRANSPOSE '<name>' is not supported on the NPU.",
                   "'tf.Conv2D' op is neither a custom op nor a flex op ... data_format = \"NCHW\"",
                   "'tf.MaxPool' op is neither a custom op nor a flex op ... data_format = \"NCHW\"",
                   "only supports the NHWC tensor format",
                   "Default <name> only supports NHWC on device type CPU",
                   "Unexpected value for attribute 'data_format'. Expected 'NHWC'",
                   "Dimensions must be equal, but are <sizes> node tf.math|nn <name> Placeholder",
                   "Dimensions must be equal, but are ... same sizes in another order",
                   "Dimensions must be equal, but are ... onnx2tf|onnx",
                   "Dimension 1 in both shapes must be equal ... onnx2tf|onnx|Placeholder",
                   ("Depth of input|output (56) is not a multiple of <name> filter|groups ... "
                    "onnx2tf|onnx|Placeholder"),
                   "Cannot reshape a tensor with 100 elements to shape ... onnx2tf|onnx",
                   "Negative dimension size caused by subtracting ... onnx2tf|onnx",
                   "Given shapes, <shapes> are not broadcastable. ... same sizes in another order"},
      .general_messages = {"TRANSPOSE 2 Operation not supported",
                           ("Read this and deal with it. ... onnx2tf#parameter-replacement ... "
                            "shapes|Dimensions|depth ... equal|match|compatible|incompatible|multiple")},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::layout_transpose_rule
