#include "measure/output_comparison.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.h"
#include "measure/jackknife.h"
#include "measure/reals.h"
#include "model/links.h"
#include "quantize/observations.h"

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
      Usage{.formats = output_formats_of(reference, samples.entry, {}, samples.data->labelled_output())});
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
  total.predictions += sample.predictions;
  total.similarity.cosines += sample.similarity.cosines;
  total.similarity.count += sample.similarity.count;
  total.absolute_error += sample.absolute_error;
  total.worst_error = std::max(total.worst_error, sample.worst_error);
  add_parts(sample.parts, total.parts);
  for (const auto& [number, answers] : sample.classes) {
    total.classes[number] += answers;
  }
  total.masked += sample.masked;
  total.unmasked += sample.unmasked;
  total.samples += sample.samples;
  total.most_elements = std::max(total.most_elements, sample.most_elements);
  total.element_sums.resize(std::max(total.element_sums.size(), sample.element_sums.size()));
  for (size_t i = 0; i < sample.element_sums.size(); ++i) {
    total.element_sums[i].values += sample.element_sums[i].values;
    total.element_sums[i].squares += sample.element_sums[i].squares;
  }
}

void add_to_class(const Dataset& data, size_t sample, const Predictions& predictions,
                  OutputMeasurement& total) {
  const Classes* classes = data.classes();
  if (predictions.labelled > 0 && classes != nullptr && !classes->names.empty()) {
    total.by_class[classes->names.at(data.label(sample).value())] += predictions;
  }
}

/// Each range of steps ends four times as late as the one before.
void add_step(size_t step, const Deviation& deviation, std::vector<StepRange>& drift) {
  const size_t index = (std::bit_width(step) + 1) / 2;
  while (drift.size() <= index) {
    drift.push_back({.first_step = drift.empty() ? 0 : size_t{1} << (2 * (drift.size() - 1))});
  }
  drift[index].last_step = std::max(drift[index].last_step, step);
  drift[index].deviation += deviation;
}

double checked_score(double score) {
  if (!std::isfinite(score)) {
    fail("the metric gave {}, where a number from 0 to 1 is needed", score);
  }
  return score;
}

}  // namespace

OutputComparison::OutputComparison(const Model& reference, const KnownValues& known,
                                   const Quantized& quantized, const Samples& samples, Rounding rounding,
                                   int threads)
    : quantized_(quantized),
      samples_(samples),
      usage_(given_or_inferred_usage(reference, samples)),
      graph_(reference.subgraphs[samples.entry.subgraph]),
      entry_(entry_at(quantized.model, samples.entry.subgraph)),
      input_positions_(partner_positions(entry_.inputs, quantized.partners, graph_.inputs)),
      output_positions_(partner_positions(entry_.outputs, quantized.partners, graph_.outputs)),
      scorer_(reference, samples.entry, known, usage_->formats, samples.data->labelled_output()),
      workspaces_(threads) {
  for (const Port& port : samples.entry.outputs) {
    const Candidates candidates = candidates_behind(reference, port.tensor);
    candidates_.push_back({last_holders(quantized, entry_.subgraph, candidates.boxes),
                           last_holders(quantized, entry_.subgraph, candidates.scores)});
  }
  prepare_tail(known, rounding);
  total_.outputs.resize(graph_.outputs.size() + (usage_->tail ? usage_->tail->entry.outputs.size() : 0));
  total_.candidates.resize(2 * graph_.outputs.size());
  folds_.resize(std::min(jackknife_folds, samples.data->size()), total_);
}

OutputComparison::Sums& OutputComparison::Sums::operator+=(const Sums& other) {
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

void OutputComparison::prepare_tail(const KnownValues& known, Rounding rounding) {
  if (!usage_->tail) {
    return;
  }
  const Tail& tail = *usage_->tail;
  std::vector<Shape> shapes;
  for (const size_t source : tail.sources) {
    const int tensor = graph_.outputs[source];
    shapes.push_back(known[tensor].value_or(Value{.shape = graph_.tensors[tensor].shape}).shape);
  }
  if (samples_.bypass) {
    std::ranges::move(input_shapes(*samples_.bypass), std::back_inserter(shapes));
  }
  const Program& program = tail_.emplace(tail.model, tail.entry.subgraph, shapes, rounding);
  tail_scorer_.emplace(tail.model, tail.entry, program.schedule(tail.entry.subgraph).known, tail.formats,
                       tail.labelled_output);
  for (Workspace& space : workspaces_) {
    space.tail.emplace(program);
  }
}

std::vector<Shape> OutputComparison::quantized_input_shapes() const {
  return picked(input_shapes(*samples_.data), input_positions_);
}

std::vector<Value> OutputComparison::quantized_inputs(int thread, size_t sample,
                                                      std::vector<Value> reals) const {
  const Workspace& space = workspaces_[thread];
  const bool continues = samples_.step_of(sample) > 0;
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

std::vector<Value> OutputComparison::run_tail(Session& session, size_t sample,
                                              std::span<const Value> answers) const {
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

OutputComparison::Result OutputComparison::score(int thread, size_t sample, std::vector<Value> expected,
                                                 std::span<const Value> outputs,
                                                 const PerTensor<TensorErrors>& errors) {
  const std::optional<int> label = samples_.data->label(sample);
  Workspace& space = workspaces_[thread];
  Result result{.expected = expected, .found = std::move(expected)};
  for (size_t i = 0; i < outputs.size(); ++i) {
    result.found[output_positions_[i]] =
        answer_of(quantized_.model.tensor(entry_.outputs[i].tensor), outputs[i]);
  }
  space.last_answers = result.found;

  result.outputs = scorer_.score(result.expected, result.found, label);
  for (const Candidates& candidates : candidates_) {
    result.candidates.push_back(pooled(candidates.boxes, errors));
    result.candidates.push_back(pooled(candidates.scores, errors));
  }
  if (space.tail && tail_scorer_) {
    result.expected = run_tail(*space.tail, sample, result.expected);
    result.found = run_tail(*space.tail, sample, result.found);
    std::ranges::move(tail_scorer_->score(result.expected, result.found, label),
                      std::back_inserter(result.outputs));
  }
  return result;
}

/// Samples are read again only if their answers are the same, as saturated ones can be.
bool OutputComparison::is_copy(size_t sample, const Result& result) {
  const auto [found, is_new] = first_with_answers_.try_emplace(hash_of(result.expected), sample);
  if (is_new) {
    return false;
  }
  if (const std::optional<size_t> first = std::exchange(found->second, std::nullopt)) {
    inputs_read_again_.insert(hash_of(samples_.data->sample(*first)));
  }
  return !inputs_read_again_.insert(hash_of(samples_.data->sample(sample))).second;
}

void OutputComparison::add(size_t sample, const Result& result) {
  if (samples_.uncounted.contains(sample)) {
    return;
  }
  Sums one{result.outputs, result.candidates};
  if (usage_->metric) {
    const std::optional<int> label = samples_.data->label(sample);
    one.metric = {.in_float = checked_score(usage_->metric(result.expected, result.expected, label)),
                  .quantized = checked_score(usage_->metric(result.expected, result.found, label)),
                  .count = 1};
  }
  const auto has_classes = [](const OutputMeasurement& output) { return !output.classes.empty(); };
  if (std::ranges::any_of(one.outputs, has_classes) && is_copy(sample, result)) {
    for (OutputMeasurement& output : one.outputs) {
      output.classes.clear();
    }
  }
  total_ += one;
  for (size_t i = 0; i < one.outputs.size(); ++i) {
    add_to_class(*samples_.data, sample, one.outputs[i].predictions, total_.outputs[i]);
    NoisiestSample& noisiest = total_.outputs[i].noisiest;
    if (const double noise = one.outputs[i].deviation.noise;
        !std::isnan(noisiest.noise) && !(noise <= noisiest.noise)) {
      noisiest = {samples_.data->position(sample), noise};
    }
  }
  // The answers are those of the tail, if there is one, whose figures come last.
  const size_t first = one.outputs.size() - result.expected.size();
  for (size_t i = 0; i < result.expected.size(); ++i) {
    if (one.outputs[first + i].similarity.count > 0) {
      neighbourhoods_[first + i].add(result.expected[i], result.found[i]);
    }
  }
  folds_[sample % folds_.size()] += one;
  for (size_t i = 0; samples_.is_stream() && i < one.outputs.size(); ++i) {
    add_step(samples_.step_of(sample), one.outputs[i].deviation, total_.outputs[i].drift);
  }
}

PartMeasurement OutputComparison::pooled(const std::vector<int>& tensors,
                                         const PerTensor<TensorErrors>& errors) const {
  PartMeasurement part;
  for (const int tensor : tensors) {
    part.deviation += errors[{entry_.subgraph, tensor}].accumulated;
  }
  return part;
}

OutputMeasurement OutputComparison::own_output(const Sums& sums, size_t position) const {
  const size_t source = output_positions_[position];
  OutputMeasurement output = scorer_.finish(source, sums.outputs[source]);
  output.port = entry_.outputs[position];
  output.float_tensor = {entry_.subgraph, graph_.outputs[source]};
  output.name = output.port.name;
  output.is_selection = !candidates_[source].empty();
  if (output.is_selection) {
    output.parts = {{fmt::format("the {} that it is chosen from",
                                 output.kind == OutputKind::detection ? "boxes" : "rows"),
                     sums.candidates[2 * source].deviation},
                    {"the scores that it is chosen by", sums.candidates[(2 * source) + 1].deviation}};
    if (candidates_[source].boxes.empty()) {
      output.parts.erase(output.parts.begin());
    }
  }
  if (usage_->tail && std::ranges::count(usage_->tail->sources, source) > 0) {
    output.is_judged = false;
  }
  return output;
}

OutputMeasurement OutputComparison::tail_output(const Sums& sums, size_t position) const {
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
        dependents_of(tail.model.subgraphs[port.tensor.subgraph], input)[port.tensor.index]) {
      const Port& source = entry_.outputs[own - output_positions_.begin()];
      if (sources.empty()) {
        output.port = source;
        output.float_tensor = {entry_.subgraph, graph_.outputs[*own]};
      }
      sources.push_back({fmt::format("'{}', which it is chosen from", printable(source.name)),
                         sums.outputs[*own].deviation});
    }
  }
  if (output.is_selection) {
    output.parts = std::move(sources);
  }
  return output;
}

std::vector<OutputMeasurement> OutputComparison::outputs_from(const Sums& sums) const {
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

std::vector<OutputMeasurement> OutputComparison::outputs() const {
  Sums total = total_;
  for (const auto& [output, neighbourhood] : neighbourhoods_) {
    total.outputs[output].neighbours = neighbourhood.nearest_kept();
  }
  std::vector<OutputMeasurement> outputs = outputs_from(total);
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
