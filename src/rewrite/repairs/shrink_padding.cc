// Brings the stand-in for minus infinity before a max pool to just under the real values.
#include "base/error.h"
#include "base/text.h"
#include "rewrite/attempt.h"
#include "rewrite/channel_statistics.h"
#include "rewrite/editor.h"
#include "rewrite/pad_constant.h"

namespace tqlint {
namespace {

/// Room for inputs that go lower than the samples did.
constexpr float margin = 1.25F;

}  // namespace

void shrink_padding(Attempt& attempt) {
  std::vector<PadConstant> pads = find_pad_constants(attempt.model);
  std::erase_if(pads, [](const PadConstant& pad) { return !pad.only_loses_maxima; });
  if (pads.empty()) {
    return;
  }
  if (attempt.samples.empty()) {
    attempt.refused(
        "The padding was left as it is: its new value depends on the layer's range, so pass --data.");
    return;
  }
  const auto seen = channel_statistics(attempt.model, attempt.samples, attempt.options.workers);
  std::vector<Place> origins;
  for (const PadConstant& found : pads) {
    Editor edit(attempt.model, found.pad.subgraph);
    const int pad = found.pad.index;
    const float lowest = seen[{found.pad.subgraph, edit.input(pad)}].lowest();
    Operator& changed = edit.change(pad);
    changed.inputs[2] = edit.add_floats({lowest * margin}, edit.tensor(edit.input(pad, 2)).shape, "padding");
    origins.push_back(edit.op(pad).origin);
    edit.commit();
  }
  attempt.fixed(fmt::format("Raised the padding of {} from {:g} to just under the real values.",
                            counted(pads.size(), "max pool"), pads.front().value),
                origins);
}

}  // namespace tqlint
