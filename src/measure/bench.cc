#include "measure/bench.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/text.h"
#include "measure/jackknife.h"
#include "measure/reals.h"
#include "measure/remembering.h"

namespace tqlint {
namespace {

/// For each of the quantized model's ports, the position of its partner among the float model's.
std::vector<size_t> partner_positions(const std::vector<Port>& ports, const PerTensor<int>& partners,
                                      const std::vector<int>& reference_tensors) {
  std::vector<size_t> positions;
  for (const Port& port : ports) {
    // A tensor that is returned twice has a position for each time.
    auto found = reference_tensors.begin();
    while (found != reference_tensors.end() &&
           (*found != partners[port.tensor] ||
            std::ranges::count(positions, static_cast<size_t>(found - reference_tensors.begin())) > 0)) {
      ++found;
    }
    if (found == reference_tensors.end()) {
      fail("'{}' has no counterpart in the float model", port.name);
    }
    positions.push_back(found - reference_tensors.begin());
  }
  return positions;
}

template <class T>
std::vector<T> picked(const std::vector<T>& items, const std::vector<size_t>& positions) {
  std::vector<T> result;
  result.reserve(positions.size());
  for (const size_t position : positions) {
    result.push_back(items[position]);
  }
  return result;
}

Entry entry_at(const Model& model, int subgraph) {
  for (Entry& entry : entries_of(model)) {
    if (entry.subgraph == subgraph) {
      return std::move(entry);
    }
  }
  fail("the quantized model has no signature for subgraph {}", subgraph);
}

/// What the operators that read a float tensor are given in its place: its last conversion.
int last_holder(const Quantized& quantized, int subgraph, int partner) {
  const Subgraph& graph = quantized.model.subgraphs[subgraph];
  std::vector<int> written = graph.inputs;
  for (const Operator& op : graph.operators) {
    written.insert(written.end(), op.outputs.begin(), op.outputs.end());
  }
  std::erase_if(written, [&](int tensor) { return quantized.partners[{subgraph, tensor}] != partner; });
  return written.empty() ? absent : written.back();
}

/// The same tensors in the quantized model, each once.
std::vector<int> last_holders(const Quantized& quantized, int subgraph, const std::vector<int>& partners) {
  std::set<int> holders;
  for (const int partner : partners) {
    holders.insert(last_holder(quantized, subgraph, partner));
  }
  holders.erase(absent);
  return {holders.begin(), holders.end()};
}

std::shared_ptr<const Usage> given_or_inferred_usage(const Model& reference, const Samples& samples) {
  if (samples.usage) {
    return samples.usage;
  }
  return std::make_shared<const Usage>(
      Usage{.readout = readout_of(reference, samples.entry, {}, samples.data->labelled_output())});
}

/// The reverse of `answer_of`, for a tensor of a float model.
Value value_of(const Tensor& tensor, const Value& answer) {
  if (tensor.type == TensorType::FLOAT32) {
    return answer;
  }
  const Value value = make_value(tensor.type, answer.shape);
  const size_t size = element_size(tensor.type);
  for (size_t i = 0; i < value.count(); ++i) {
    const auto whole = static_cast<int64_t>(answer.as<const float>()[i]);
    std::ranges::copy(std::as_bytes(std::span(&whole, 1)).first(size), value.data + (i * size));
  }
  return value;
}

void add_parts(std::span<const PartMeasurement> parts, std::vector<PartMeasurement>& total) {
  total.resize(std::max(total.size(), parts.size()));
  for (size_t i = 0; i < parts.size(); ++i) {
    total[i].deviation += parts[i].deviation;
  }
}

void add_sample(const OutputMeasurement& sample, OutputMeasurement& total) {
  total.deviation += sample.deviation;
  total.choices += sample.choices;
  total.absolute_error += sample.absolute_error;
  total.worst_error = std::max(total.worst_error, sample.worst_error);
  add_parts(sample.parts, total.parts);
}

void add_to_class(const Dataset& data, size_t sample, const Choices& choices, OutputMeasurement& total) {
  const Classes* classes = data.classes();
  if (choices.labelled > 0 && classes != nullptr && !classes->names.empty()) {
    total.by_class[classes->names.at(data.label(sample).value())] += choices;
  }
}

/// Each stretch ends four times as late as the one before.
void add_step(size_t step, const Deviation& deviation, std::vector<Stretch>& stretches) {
  const size_t index = (std::bit_width(step) + 1) / 2;
  while (stretches.size() <= index) {
    stretches.push_back({.first_step = stretches.empty() ? 0 : size_t{1} << (2 * (stretches.size() - 1))});
  }
  stretches[index].last_step = std::max(stretches[index].last_step, step);
  stretches[index].deviation += deviation;
}

/// Whether the tensor `to` is computed from `from`.
bool leads_to(const Subgraph& graph, int from, int to) {
  std::set<int> reached{from};
  for (const Operator& op : graph.operators) {
    if (std::ranges::any_of(op.inputs, [&](int input) { return reached.contains(input); })) {
      reached.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  return reached.contains(to);
}

double checked_score(double score) {
  if (!std::isfinite(score)) {
    fail("the metric gave {}, where a number from 0 to 1 is needed", score);
  }
  return score;
}

}  // namespace

Bench::Bench(const Model& reference, const Quantized& quantized, const Samples& samples, Rounding rounding,
             int threads, const std::map<Place, Range>& saturation)
    : quantized_(quantized),
      saturation_(saturation),
      samples_(samples),
      usage_(given_or_inferred_usage(reference, samples)),
      graph_(reference.subgraphs[samples.entry.subgraph]),
      entry_(entry_at(quantized.model, samples.entry.subgraph)),
      input_positions_(partner_positions(entry_.inputs, quantized.partners, graph_.inputs)),
      output_positions_(partner_positions(entry_.outputs, quantized.partners, graph_.outputs)),
      pace_(pace_of(reference, quantized, entry_.subgraph)),
      in_float_(reference, entry_.subgraph, input_shapes(*samples.data), rounding, pace_.kept_until),
      in_integers_(quantized.model, entry_.subgraph, picked(input_shapes(*samples.data), input_positions_),
                   rounding),
      scorer_(reference, samples.entry, in_float_.schedule(entry_.subgraph).known, usage_->readout,
              samples.data->labelled_output()) {
  for (const Port& port : samples.entry.outputs) {
    const Candidates candidates = candidates_behind(reference, port.tensor);
    candidates_.push_back({last_holders(quantized, entry_.subgraph, candidates.boxes),
                           last_holders(quantized, entry_.subgraph, candidates.scores)});
  }
  for (int thread = 0; thread < threads; ++thread) {
    workspaces_.emplace_back(in_float_, in_integers_);
  }
  prepare_tail(rounding);
  total_.outputs.resize(graph_.outputs.size() + (usage_->tail ? usage_->tail->entry.outputs.size() : 0));
  total_.candidates.resize(2 * graph_.outputs.size());
  folds_.resize(std::min(jackknife_folds, samples.data->size()));
}

Bench::Sums& Bench::Sums::operator+=(const Sums& other) {
  outputs.resize(other.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    add_sample(other.outputs[i], outputs[i]);
  }
  add_parts(other.candidates, candidates);
  metric.in_float += other.metric.in_float;
  metric.quantized += other.metric.quantized;
  metric.count += other.metric.count;
  return *this;
}

void Bench::prepare_tail(Rounding rounding) {
  if (!usage_->tail) {
    return;
  }
  const Tail& tail = *usage_->tail;
  const KnownValues& known = in_float_.schedule(entry_.subgraph).known;
  std::vector<Shape> shapes;
  for (const size_t source : tail.sources) {
    const int tensor = graph_.outputs[source];
    shapes.push_back(known[tensor].value_or(Value{.shape = graph_.tensors[tensor].shape}).shape);
  }
  if (samples_.bypass) {
    std::ranges::move(input_shapes(*samples_.bypass), std::back_inserter(shapes));
  }
  const Program& program = tail_.emplace(tail.model, tail.entry.subgraph, shapes, rounding);
  tail_scorer_.emplace(tail.model, tail.entry, program.schedule(tail.entry.subgraph).known, tail.readout,
                       tail.labelled_output);
  for (Workspace& space : workspaces_) {
    space.tail.emplace(program);
  }
}

std::vector<Value> Bench::quantized_inputs(std::vector<Value> reals, const Workspace& space,
                                           bool continues) const {
  for (const Feedback& state : continues ? std::span(usage_->states) : std::span<const Feedback>{}) {
    reals[state.input] =
        value_of(graph_.tensors[graph_.inputs[state.input]], space.last_answers[state.output]);
  }
  std::vector<Value> inputs = picked(reals, input_positions_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = as_input(quantized_.model, entry_.inputs[i].tensor, inputs[i]);
  }
  return inputs;
}

std::vector<Value> Bench::run_tail(Session& session, size_t sample, std::span<const Value> answers) const {
  const Tail& tail = usage_->tail.value();
  std::vector<Value> inputs;
  for (const size_t source : tail.sources) {
    inputs.push_back(value_of(graph_.tensors[graph_.outputs[source]], answers[source]));
  }
  if (samples_.bypass) {
    std::ranges::move(samples_.bypass->sample(sample), std::back_inserter(inputs));
  }
  Observer idle;
  return answers_of(tail.model.subgraphs[tail.entry.subgraph], session.run_sample(sample, inputs, idle));
}

std::vector<Value> Bench::found_in(std::span<const Value> outputs, std::vector<Value> expected) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    expected[output_positions_[i]] = answer_of(quantized_.model.tensor(entry_.outputs[i].tensor), outputs[i]);
  }
  return expected;
}

Bench::Result Bench::run_side_by_side(Workspace& space, size_t sample,
                                      const std::vector<Value>& reals) const {
  const bool continues = samples_.step_of(sample) > 0;
  LayerMeter meter(quantized_.model, quantized_.partners, space.trace, saturation_);
  space.trace.clear();
  space.in_float.start_sample(sample, reals, space.trace, continues);
  space.in_integers.start_sample(sample, quantized_inputs(reals, space, continues), meter, continues);
  for (size_t op = 0; op < pace_.lead.size(); ++op) {
    space.in_float.advance(pace_.lead[op]);
    space.in_integers.advance(op + 1);
  }
  Result result{.errors = meter.take_errors(), .expected = answers_of(graph_, space.in_float.finish())};
  result.found = found_in(space.in_integers.finish(), result.expected);
  return result;
}

Bench::Result Bench::run_in_turn(Workspace& space, size_t sample, const std::vector<Value>& reals) const {
  const bool continues = samples_.step_of(sample) > 0;
  Observer idle;
  const auto run_in_float = [&] {
    return answers_of(graph_, space.in_float.run_sample(sample, reals, idle, continues));
  };
  const auto* memory = dynamic_cast<const Remembering*>(samples_.data.get());
  const bool may_recall = memory != nullptr && !samples_.is_stream();
  Result result{.expected =
                    may_recall ? memory->answers(graph_.outputs, sample, run_in_float) : run_in_float()};
  result.found = found_in(
      space.in_integers.run_sample(sample, quantized_inputs(reals, space, continues), idle, continues),
      result.expected);
  return result;
}

Bench::Result Bench::run(int thread, size_t sample, bool watches_layers) {
  const auto is_selection = [](const Candidates& candidates) { return !candidates.empty(); };
  const bool watches = watches_layers || std::ranges::any_of(candidates_, is_selection);
  const std::optional<int> label = samples_.data->label(sample);
  const std::vector<Value> reals = samples_.data->sample(sample);
  Workspace& space = workspaces_[thread];
  Result result = watches ? run_side_by_side(space, sample, reals) : run_in_turn(space, sample, reals);
  space.last_answers = result.found;

  result.outputs = scorer_.score(result.expected, result.found, label);
  for (const Candidates& candidates : candidates_) {
    result.candidates.push_back(pooled(candidates.boxes, result.errors));
    result.candidates.push_back(pooled(candidates.scores, result.errors));
  }
  if (space.tail && tail_scorer_) {
    result.expected = run_tail(*space.tail, sample, result.expected);
    result.found = run_tail(*space.tail, sample, result.found);
    std::ranges::move(tail_scorer_->score(result.expected, result.found, label),
                      std::back_inserter(result.outputs));
  }
  return result;
}

void Bench::add(size_t sample, const Result& result) {
  Sums one{result.outputs, result.candidates};
  if (usage_->metric) {
    const std::optional<int> label = samples_.data->label(sample);
    one.metric = {.in_float = checked_score(usage_->metric(result.expected, result.expected, label)),
                  .quantized = checked_score(usage_->metric(result.expected, result.found, label)),
                  .count = 1};
  }
  total_ += one;
  for (size_t i = 0; i < one.outputs.size(); ++i) {
    add_to_class(*samples_.data, sample, one.outputs[i].choices, total_.outputs[i]);
  }
  folds_[sample % folds_.size()] += one;
  for (size_t i = 0; samples_.is_stream() && i < one.outputs.size(); ++i) {
    add_step(samples_.step_of(sample), one.outputs[i].deviation, total_.outputs[i].stretches);
  }
}

PartMeasurement Bench::pooled(const std::vector<int>& tensors, const PerTensor<TensorErrors>& errors) const {
  PartMeasurement part;
  for (const int tensor : tensors) {
    part.deviation += errors[{entry_.subgraph, tensor}].accumulated;
  }
  return part;
}

OutputMeasurement Bench::own_output(const Sums& sums, size_t position) const {
  const size_t source = output_positions_[position];
  OutputMeasurement output = scorer_.finish(source, sums.outputs[source]);
  output.port = entry_.outputs[position];
  output.name = output.port.name;
  output.is_selection = !candidates_[source].empty();
  if (output.is_selection) {
    output.parts = {{"the boxes that it is chosen from", sums.candidates[2 * source].deviation},
                    {"the scores that it is chosen by", sums.candidates[(2 * source) + 1].deviation}};
  }
  if (usage_->tail && std::ranges::count(usage_->tail->sources, source) > 0) {
    output.is_judged = false;
  }
  return output;
}

OutputMeasurement Bench::tail_output(const Sums& sums, size_t position) const {
  const Tail& tail = usage_->tail.value();
  const Port& port = tail.entry.outputs[position];
  OutputMeasurement output =
      tail_scorer_.value().finish(position, sums.outputs[graph_.outputs.size() + position]);
  output.name = port.name;
  output.is_end_to_end = true;
  output.is_selection = !candidates_behind(tail.model, port.tensor).empty();

  std::vector<PartMeasurement> sources;
  for (size_t i = 0; i < tail.sources.size(); ++i) {
    const auto own = std::ranges::find(output_positions_, tail.sources[i]);
    const int input = tail.entry.inputs[i].tensor.index;
    if (own != output_positions_.end() &&
        leads_to(tail.model.subgraphs[port.tensor.subgraph], input, port.tensor.index)) {
      const Port& source = entry_.outputs[own - output_positions_.begin()];
      output.port = sources.empty() ? source : output.port;
      sources.push_back({fmt::format("'{}', which it is chosen from", printable(source.name)),
                         sums.outputs[*own].deviation});
    }
  }
  if (output.is_selection) {
    output.parts = std::move(sources);
  }
  return output;
}

std::vector<OutputMeasurement> Bench::outputs_from(const Sums& sums) const {
  std::vector<OutputMeasurement> outputs;
  for (size_t position = 0; position < entry_.outputs.size(); ++position) {
    outputs.push_back(own_output(sums, position));
  }
  for (size_t position = 0; position + graph_.outputs.size() < sums.outputs.size(); ++position) {
    outputs.push_back(tail_output(sums, position));
  }
  for (OutputMeasurement& output : outputs) {
    output.signature = entry_.key;
    output.metric = output.is_judged ? sums.metric : MetricSums{};
  }
  return outputs;
}

std::vector<OutputMeasurement> Bench::outputs() const {
  std::vector<OutputMeasurement> outputs = outputs_from(total_);
  for (size_t left_out = 0; folds_.size() > 1 && left_out < folds_.size(); ++left_out) {
    Sums rest;
    for (size_t fold = 0; fold < folds_.size(); ++fold) {
      if (fold != left_out) {
        rest += folds_[fold];
      }
    }
    for (size_t i = 0; OutputMeasurement & replicate : outputs_from(rest)) {
      outputs[i++].jackknife.push_back(std::move(replicate));
    }
  }
  return outputs;
}

}  // namespace tqlint
