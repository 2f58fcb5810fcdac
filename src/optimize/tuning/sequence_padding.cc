#include "optimize/tuning/sequence_padding.h"

#include <algorithm>
#include <functional>

namespace tqlint {
namespace {

/// Of a value that is [1, steps, channels] or [steps, channels]. Else 0.
int steps_of(const Value& value) {
  const Shape& shape = value.shape;
  return shape.size() == 2 || (shape.size() == 3 && shape[0] == 1) ? shape[shape.size() - 2] : 0;
}

/// A mask is an input of its own, or is made from token ids.
bool may_mask(const Subgraph& graph) {
  return graph.inputs.size() > 1 || std::ranges::any_of(graph.inputs, [&](int input) {
           return graph.tensors[input].type != TensorType::FLOAT32;
         });
}

/// Floats go by value, since a mask that multiplies gives zeros of either sign.
bool have_same_elements(const Value& first, const Value& second) {
  return first.type == TensorType::FLOAT32
             ? std::ranges::equal(first.as<const float>(), second.as<const float>())
             : std::ranges::equal(first.bytes(), second.bytes());
}

/// The fewest steps such that negating all later ones leaves every output as it is.
int steps_in_use(const std::function<std::vector<Value>(const LiveTensors&)>& finish, LiveTensors live,
                 int tensor) {
  const Value whole = live.at(tensor);
  std::vector<Value> answers = finish(live);
  std::ranges::transform(answers, answers.begin(), clone);
  const auto matters_from = [&](int step) {
    const Value& changed = live[tensor] = clone(whole);
    const std::span<float> rest = changed.as<float>().subspan(static_cast<size_t>(step) * whole.shape.back());
    std::ranges::transform(rest, rest.begin(), std::negate{});
    return !std::ranges::equal(finish(live), answers, have_same_elements);
  };
  int low = 1;
  int high = steps_of(whole);
  // The last step comes first, so that one run settles a sequence with no padding.
  for (int step = high - 1; low < high; step = (low + high) / 2) {
    if (matters_from(step)) {
      low = step + 1;
    } else {
      high = step;
    }
  }
  return high;
}

}  // namespace

void SequencePadding::find(Runner& runner, const Checkpoint& at, int tensor, const Workers& workers) {
  const auto has_it = [&](const LiveTensors& live) {
    return live.contains(tensor) && steps_of(live.at(tensor)) > 1 &&
           live.at(tensor).type == TensorType::FLOAT32;
  };
  if (length_ > 0 || at.samples.empty() || !may_mask(runner.graph()) ||
      !std::ranges::all_of(at.samples, has_it)) {
    return;
  }
  length_ = steps_of(at.samples.front().at(tensor));
  used_.resize(at.samples.size());
  for_each_item(workers, "looking for padding", used_.size(), [&](int thread, size_t sample) {
    const auto finish = [&](const LiveTensors& live) { return runner.finish(thread, sample, at.next, live); };
    used_[sample] = steps_in_use(finish, at.samples[sample], tensor);
  });
}

std::vector<Value> SequencePadding::removed_from(std::span<const Value> values) const {
  std::vector<Value> views(values.begin(), values.end());
  for (size_t sample = 0; sample < std::min(views.size(), used_.size()); ++sample) {
    if (steps_of(views[sample]) == length_) {
      views[sample].shape.end()[-2] = used_[sample];
    }
  }
  return views;
}

}  // namespace tqlint
