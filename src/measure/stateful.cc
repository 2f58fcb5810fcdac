#include "measure/stateful.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "dataset/adapter.h"
#include "model/variables.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

/// Beyond this, only some steps' state is kept, and the others' is computed again from the one before.
constexpr size_t most_kept_bytes = size_t{128} << 20U;

class WithState final : public Adapter {
 public:
  WithState(const Model& model, const Samples& samples, std::vector<Feedback> feedback,
            const Progress& progress)
      : Adapter(samples.data),
        samples_(samples),
        feedback_(std::move(feedback)),
        program_(model, samples.entry.subgraph, input_shapes(base()), litert_reference_rounding) {
    size_t bytes = 0;
    for (const Value& value : state_in(base().sample(0))) {
      bytes += value.bytes().size();
    }
    stride_ = 1 + (size() * bytes / most_kept_bytes);

    Session session(program_);
    std::vector<Value> state;
    for_each_item({1, progress}, "feeding state back", size(), [&](int /*thread*/, size_t index) {
      const std::vector<Value> inputs = inputs_with(index, state);
      if (index % stride_ == 0) {
        kept_.push_back(state_in(inputs));
      }
      state = next_state(session, index, inputs);
    });
  }

  std::vector<Value> sample(size_t index) const override {
    std::vector<Value> state = kept_[index / stride_];
    Session session(program_);
    for (size_t earlier = index - (index % stride_); earlier < index; ++earlier) {
      state = next_state(session, earlier, inputs_with(earlier, state));
    }
    return inputs_with(index, state);
  }

 private:
  std::vector<Value> state_in(std::span<const Value> inputs) const {
    std::vector<Value> state;
    for (const Feedback& pair : feedback_) {
      state.push_back(inputs[pair.input]);
    }
    return state;
  }

  /// A recording starts from the dataset's zeros.
  std::vector<Value> inputs_with(size_t index, std::span<const Value> state) const {
    std::vector<Value> inputs = base().sample(index);
    for (size_t i = 0; i < feedback_.size() && samples_.step_of(index) > 0; ++i) {
      inputs[feedback_[i].input] = state[i];
    }
    return inputs;
  }

  std::vector<Value> next_state(Session& session, size_t index, std::span<const Value> inputs) const {
    Observer idle;
    const std::vector<Value> outputs = session.run_sample(index, inputs, idle, samples_.step_of(index) > 0);
    std::vector<Value> state;
    for (const Feedback& pair : feedback_) {
      if (outputs[pair.output].shape != inputs[pair.input].shape) {
        fail("--state: output '{}' comes out as {}, which does not fit an input of {}",
             printable(samples_.entry.outputs[pair.output].name), to_string(outputs[pair.output].shape),
             to_string(inputs[pair.input].shape));
      }
      state.push_back(clone(outputs[pair.output]));
    }
    return state;
  }

  Samples samples_;
  std::vector<Feedback> feedback_;
  Program program_;
  size_t stride_ = 1;
  std::vector<std::vector<Value>> kept_;
};

/// The output takes the input's type.
void check_types(const StatePair& pair, const Config& config, const Model& model, const Entry& entry,
                 Feedback feedback) {
  const TensorType type = port_type(config, model, entry, Side::inputs, entry.inputs[feedback.input]);
  for (const Named<TensorType>& named : config.output_types) {
    if (!named.name.empty() && named.value != type &&
        names_port(named.name, model, entry, entry.outputs[feedback.output])) {
      fail("--state: '{}' and '{}' share one type; pass --input-type {}={} too", printable(pair.output),
           printable(pair.input), printable(pair.input), name_of(named.value));
    }
  }
}

void check_pair(const StatePair& pair, const Config& config, const Model& model, std::set<Place>& fed) {
  check_port_name("--state", pair.output, model, Side::outputs);
  check_port_name("--state", pair.input, model, Side::inputs);
  bool is_found = false;
  for (const Entry& entry : entries_of(model)) {
    for (const Feedback& feedback : feedback_of({&pair, 1}, model, entry)) {
      const Tensor& output = model.tensor(entry.outputs[feedback.output].tensor);
      const Tensor& input = model.tensor(entry.inputs[feedback.input].tensor);
      if (output.type != input.type || (output.shape != input.shape && output.shape_signature.empty())) {
        fail("--state: output '{}' is {} {}, but input '{}' is {} {}", printable(pair.output),
             name_of(output.type), to_string(output.shape), printable(pair.input), name_of(input.type),
             to_string(input.shape));
      }
      if (!fed.insert(entry.inputs[feedback.input].tensor).second) {
        fail("--state: input '{}' is fed twice", printable(pair.input));
      }
      check_types(pair, config, model, entry, feedback);
      is_found = true;
    }
  }
  if (!is_found) {
    fail("--state: '{}' and '{}' are in different signatures", printable(pair.output), printable(pair.input));
  }
}

}  // namespace

void check_states(const Config& config, const Model& model) {
  std::set<Place> fed;
  for (const StatePair& pair : config.states) {
    check_pair(pair, config, model, fed);
  }
}

std::vector<Feedback> feedback_of(std::span<const StatePair> states, const Model& model, const Entry& entry) {
  std::vector<Feedback> feedback;
  for (const StatePair& pair : states) {
    const std::optional<size_t> output = find_port(pair.output, model, entry, Side::outputs);
    const std::optional<size_t> input = find_port(pair.input, model, entry, Side::inputs);
    if (output && input) {
      feedback.push_back({*output, *input});
    }
  }
  return feedback;
}

std::vector<Samples> with_state(std::vector<Samples> samples, const Model& model,
                                std::span<const StatePair> states, const Progress& progress) {
  for (Samples& part : samples) {
    std::vector<Feedback> feedback = feedback_of(states, model, part.entry);
    if (!feedback.empty() && part.data->usable()) {
      part.data = std::make_shared<const WithState>(model, part, std::move(feedback), progress);
    }
  }
  return samples;
}

std::vector<Samples> with_recordings(std::vector<Samples> samples, const Model& model,
                                     std::span<const StatePair> states) {
  for (Samples& part : samples) {
    const bool keeps_state = !feedback_of(states, model, part.entry).empty() ||
                             !variable_updates(model, part.entry.subgraph).empty();
    if (keeps_state && part.data->usable()) {
      part.recordings = part.data->recording_starts();
    }
  }
  return samples;
}

}  // namespace tqlint
