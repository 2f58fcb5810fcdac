#include "rewrite/proof.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>

#include "base/error.h"
#include "rewrite/input_shapes.h"
#include "runtime/failure.h"
#include "runtime/session.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

constexpr size_t batch_samples = 32;
constexpr size_t seeded_samples = 4;

bool admits_all(const Model& model, const Entry& entry, const std::vector<Shape>& shapes) {
  return std::ranges::equal(entry.inputs, shapes, [&](const Port& port, const Shape& shape) {
    return admits(model.tensor(port.tensor), shape);
  });
}

/// Floats lie in -1..1, or for every other sample in 0..1, which suits roots and images. Integers are 0 or 1,
/// which any table can look up.
Value seeded_value(TensorType type, const Shape& shape, size_t sample, std::mt19937& random) {
  Value value = make_value(type, shape);
  if (type == TensorType::FLOAT32) {
    for (float& element : value.as<float>()) {
      const float unit = static_cast<float>(random() >> 8U) * 0x1p-24F;
      element = sample % 2 == 0 ? (2 * unit) - 1 : unit;
    }
    return value;
  }
  for (size_t offset = 0; offset < value.bytes().size(); offset += element_size(type)) {
    value.data[offset] = static_cast<std::byte>(random() % 2);
  }
  return value;
}

std::vector<Value> seeded_inputs(const Model& model, const Entry& entry, const Proof::Trial& trial,
                                 size_t sample) {
  std::mt19937 random(sample);
  std::vector<Value> inputs;
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    inputs.push_back(
        seeded_value(model.tensor(entry.inputs[i].tensor).type, trial.shapes[i], sample, random));
  }
  return inputs;
}

/// Sums of squares over one output of one sample. Values that are not finite, or not floats, must be the
/// same.
struct Difference {
  double signal = 0;
  double noise = 0;
  bool is_unlike = false;

  void add(const Value& expected, const Value& actual) {
    if (expected.shape != actual.shape || expected.type != TensorType::FLOAT32) {
      is_unlike |= expected.shape != actual.shape || !std::ranges::equal(expected.bytes(), actual.bytes());
      return;
    }
    for (size_t i = 0; i < expected.count(); ++i) {
      const double wanted = expected.as<float>()[i];
      const double found = actual.as<float>()[i];
      if (std::isfinite(wanted) && std::isfinite(found)) {
        signal += wanted * wanted;
        noise += (wanted - found) * (wanted - found);
      } else {
        is_unlike |= wanted != found && !(std::isnan(wanted) && std::isnan(found));
      }
    }
  }
};

/// Loud samples must not hide a changed one. A quiet one is held to the signal of the median sample.
bool any_stands_out(std::vector<Difference> samples) {
  constexpr double most_noise_share = 0.01;
  std::ranges::sort(samples, {}, &Difference::signal);
  return std::ranges::any_of(samples, [&](const Difference& sample) {
    const double signal = std::max(sample.signal, samples[samples.size() / 2].signal);
    return signal > 0 && sample.noise > most_noise_share * signal;
  });
}

/// Empty if the output is near enough on these samples.
std::string what_differs(const std::string& output, const std::vector<Difference>& samples) {
  double signal = 0;
  double noise = 0;
  for (const Difference& sample : samples) {
    signal += sample.signal;
    noise += sample.noise;
  }
  if (std::ranges::any_of(samples, &Difference::is_unlike)) {
    return fmt::format("output '{}' changed", output);
  }
  if (noise * std::pow(10, min_proof_db / 10) > signal) {
    return fmt::format("output '{}' kept only {:.1f} dB of the {} needed", output,
                       10 * std::log10(signal / noise), min_proof_db);
  }
  return any_stands_out(samples) ? fmt::format("output '{}' changed by over a tenth on some sample", output)
                                 : "";
}

bool keeps_ports(const Model& before, const std::vector<Port>& old_ports, const Model& after,
                 const std::vector<Port>& new_ports) {
  return std::ranges::equal(old_ports, new_ports, [&](const Port& old_port, const Port& new_port) {
    const Tensor& was = before.tensor(old_port.tensor);
    const Tensor& now = after.tensor(new_port.tensor);
    return old_port.name == new_port.name && was.name == now.name && was.type == now.type;
  });
}

bool keeps_interface(const Model& before, const Model& after) {
  return std::ranges::equal(entries_of(before), entries_of(after), [&](const Entry& was, const Entry& now) {
    const std::vector<Shape> shapes = input_shapes_at(after, now, 0, 0);
    return was.key == now.key && keeps_ports(before, was.inputs, after, now.inputs) &&
           keeps_ports(before, was.outputs, after, now.outputs) && admits_all(before, was, shapes);
  });
}

/// All that can be checked of a model that does not run: that it has no more faults of shape than it had, and
/// that the outputs still have the shapes that the file promised.
std::string shape_fault(const Model& before, const Model& after, size_t entry) {
  const InferredShapes inferred = infer_shapes(after);
  if (inferred.problems.size() > infer_shapes(before).problems.size()) {
    return fmt::format("the shapes no longer fit ({})", inferred.problems.front().cause);
  }
  const std::vector<Port> old_ports = entries_of(before)[entry].outputs;
  const std::vector<Port> new_ports = entries_of(after)[entry].outputs;
  for (size_t i = 0; i < old_ports.size(); ++i) {
    const Tensor& promised = before.tensor(old_ports[i].tensor);
    const std::optional<Shape>& shape = inferred.shapes[new_ports[i].tensor];
    if (shape && checked_element_count(promised.shape) && !admits(promised, *shape)) {
      return fmt::format("output '{}' would have the shape {}", new_ports[i].name, to_string(*shape));
    }
  }
  return "";
}

}  // namespace

/// The user's data where it fits. Dimensions that stay open are tried at a second size too.
std::vector<Proof::Trial> Proof::trials_for(const Model& model, size_t entry) const {
  constexpr int other_batch = 2;
  constexpr int usual_size = 64;
  const Entry ports = entries_of(model)[entry];
  std::vector<Trial> trials;
  const auto add = [&](std::vector<Shape> shapes, bool is_seeded) {
    if (admits_all(model, ports, shapes) && std::ranges::count(trials, shapes, &Trial::shapes) == 0) {
      trials.push_back({entry, std::move(shapes), is_seeded});
    }
  };
  if (!samples_.empty()) {
    add(input_shapes(*samples_[entry].data), false);
  }
  if (trials.empty()) {
    add(input_shapes_at(model, ports, 0, 0), true);
  }
  add(input_shapes_at(model, ports, other_batch, usual_size), true);
  return trials;
}

/// Each batch is spread over the data, and begins one sample after the last.
size_t Proof::batch_count(const Trial& trial) const {
  if (trial.is_seeded || extent_ == Extent::few) {
    return 1;
  }
  return (samples_[trial.entry].data->size() + batch_samples - 1) / batch_samples;
}

Proof::Outputs Proof::run(const Model& model, const Trial& trial, size_t batch) const {
  const Entry entry = entries_of(model)[trial.entry];
  const Dataset* data = trial.is_seeded ? nullptr : samples_[trial.entry].data.get();
  const size_t count = data != nullptr ? std::min(data->size(), batch_samples) : seeded_samples;
  const Program program(model, entry.subgraph, trial.shapes, litert_reference_rounding);
  std::deque<Session> sessions;
  for (int thread = 0; thread < workers_.threads; ++thread) {
    sessions.emplace_back(program);
  }
  const auto inputs_at = [&](size_t item) {
    return data != nullptr ? data->sample((item * data->size() / count) + batch)
                           : seeded_inputs(model, entry, trial, item);
  };
  // The last item is a second call with no reset, which shows a state that was gained or lost.
  Outputs outputs(count + 1);
  for_each_item(workers_, "proving a repair", count + 1, [&](int thread, size_t item) {
    const bool is_second_call = item == count;
    Observer nobody;
    if (is_second_call) {
      sessions[thread].run_sample(count - 1, inputs_at(count - 1), nobody);
    }
    const std::vector<Value> inputs = inputs_at(item % count);
    for (const Value& output : sessions[thread].run_sample(item % count, inputs, nobody, is_second_call)) {
      outputs[item].push_back(clone(output));
    }
  });
  return outputs;
}

std::string Proof::what_moved(const Model& after, const Trial& trial) const {
  const Entry entry = entries_of(after)[trial.entry];
  const Reference& reference = references_.at(trial);
  std::vector<std::vector<Difference>> differences(entry.outputs.size());
  for (size_t batch = 0; batch < batch_count(trial); ++batch) {
    Outputs expected;
    try {
      expected = batch == 0 ? reference.outputs : run(reference.model, trial, batch);
    } catch (const OperatorError&) {
      continue;  // Calibration meets that sample too, and reports it.
    }
    const Outputs actual = run(after, trial, batch);
    for (size_t sample = 0; sample < expected.size(); ++sample) {
      for (size_t output = 0; output < differences.size(); ++output) {
        differences[output].emplace_back().add(expected[sample][output], actual[sample][output]);
      }
    }
  }
  for (size_t output = 0; output < differences.size(); ++output) {
    if (std::string change = what_differs(entry.outputs[output].name, differences[output]); !change.empty()) {
      return change;
    }
  }
  return "";
}

Proof::Verdict Proof::judge_entry(const Model& before, const Model& after, size_t entry) {
  std::string why_not_run = "its inputs have no shapes to run on";
  bool compared = false;
  for (const Trial& trial : trials_for(after, entry)) {
    try {
      if (!references_.contains(trial)) {
        references_.emplace(trial, Reference{before, run(before, trial, 0)});
      }
    } catch (const Error& error) {
      why_not_run = fmt::format("the model did not run before it ({})", error.what());
      continue;
    }
    try {
      std::string moved = what_moved(after, trial);
      if (!moved.empty()) {
        return {false, std::move(moved)};
      }
    } catch (const Error& error) {
      return {false, fmt::format("the model no longer ran ({})", error.what())};
    }
    compared = true;
  }
  if (compared) {
    return {true, ""};
  }
  std::string fault = shape_fault(before, after, entry);
  return fault.empty() ? Verdict{true, std::move(why_not_run)} : Verdict{false, std::move(fault)};
}

Proof::Verdict Proof::judge(const Model& before, const Model& after) {
  if (!keeps_interface(before, after)) {
    return {false, "an input or an output changed"};
  }
  Verdict overall{.holds = true};
  const size_t entry_count = entries_of(after).size();
  for (size_t entry = 0; entry < entry_count && overall.holds; ++entry) {
    Verdict verdict = judge_entry(before, after, entry);
    if (!verdict.remark.empty()) {
      overall = std::move(verdict);
    }
  }
  return overall;
}

bool Proof::holds_on_all(const Model& model) && {
  extent_ = Extent::all;
  const auto is_covered = [](const Samples& part) { return part.data->size() <= batch_samples; };
  return std::ranges::all_of(samples_, is_covered) || judge(model, model).holds;
}

}  // namespace tqlint
