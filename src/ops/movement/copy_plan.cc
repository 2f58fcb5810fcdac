#include "ops/movement/copy_plan.h"

#include <cstdint>
#include <cstring>

#include "ops/movement/checks.h"
#include "ops/support/encoding.h"

namespace tqlint {

void CopyPlan::copy(const Node& node, size_t input, const StridedView& from, const StridedView& to,
                    size_t output) {
  steps_.push_back({Source::input, input, output, {from, to, moved_element_size(node, input, output)}});
}

void CopyPlan::copy_within_output(const Node& node, const StridedView& from, const StridedView& to) {
  steps_.push_back({Source::output, 0, 0, {from, to, output_element_size(node)}});
}

void CopyPlan::fill_from_input(const Node& node, size_t input, const StridedView& to) {
  moved_element_size(node, input);
  fill(node, Source::input, input, to);
}

void CopyPlan::fill_with_zero_point(const Node& node, const StridedView& to) {
  const Operand& output = node.output();
  if (is_narrow_integer(output.type)) {
    const int32_t zero_point = stated_affine(output).zero_point;
    require(bounds_of(output.type).clamp(zero_point) == zero_point,
            "the output's zero point, {}, does not fit its type", zero_point);
    std::memcpy(zero_point_.data(), &zero_point, sizeof zero_point);  // Little-endian, as the format is.
  }
  fill(node, Source::zero_point, 0, to);
}

void CopyPlan::fill_with_zero_bytes(const Node& node, const StridedView& to) {
  fill(node, Source::zero_bytes, 0, to);
}

void CopyPlan::fill(const Node& node, Source source, size_t input, const StridedView& to) {
  StridedView from;
  for (const StridedView::Axis& axis : to.axes) {
    from.axes.push_back({.size = axis.size, .stride = 0});
  }
  steps_.push_back({source, input, 0, {from, to, output_element_size(node)}});
}

const std::byte* CopyPlan::source_of(const Step& step, const Call& call) const {
  static constexpr Element zero_bytes{};
  switch (step.source) {
    case Source::input:
      return call.inputs[step.input]->data;
    case Source::output:
      return call.outputs[step.output]->data;
    case Source::zero_point:
      return zero_point_.data();
    default:
      return zero_bytes.data();
  }
}

void CopyPlan::operator()(const Call& call) const {
  for (const Step& step : steps_) {
    step.copy(source_of(step, call), call.outputs[step.output]->data);
  }
}

Kernel copy_of_view(const Node& node, const StridedView& from) {
  CopyPlan plan;
  plan.copy(node, 0, from, from.packed());
  return plan;
}

}  // namespace tqlint
