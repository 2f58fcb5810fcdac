#include "extract/head_samples.h"

#include <algorithm>

#include "base/text.h"
#include "dataset/adapter.h"
#include "model/variables.h"
#include "runtime/failure.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

/// What a piece of the model makes of another dataset's samples.
class Computed final : public Adapter {
 public:
  Computed(const std::shared_ptr<const Dataset>& data, const Model& piece,
           std::optional<size_t> labelled_output, std::span<const Port> named_as = {})
      : Adapter(data),
        program_(piece, 0, input_shapes(*data), litert_reference_rounding),
        labelled_output_(labelled_output) {
    const Subgraph& graph = piece.subgraphs.front();
    if (!variable_updates(piece, 0).empty()) {
      run_in_order();
    }
    const std::vector<Value> first = sample(0);
    const std::vector<Port> ports = entries_of(piece).front().outputs;
    for (size_t i = 0; i < ports.size(); ++i) {
      const auto own = std::ranges::find(graph.inputs, ports[i].tensor.index);
      feeds_.push_back(own != graph.inputs.end() ? data->feeds()[own - graph.inputs.begin()]
                                                 : computed_feed(piece, ports[i], first[i].shape));
      feeds_.back().port.name = i < named_as.size() ? named_as[i].name : ports[i].name;
    }
  }

  const std::vector<Feed>& feeds() const override { return feeds_; }
  std::optional<size_t> labelled_output() const override { return labelled_output_; }

  std::vector<Value> sample(size_t index) const override {
    if (!in_order_.empty()) {
      return in_order_[index];
    }
    Session session(program_);
    return run(session, index, false);
  }

 private:
  std::vector<Value> run(Session& session, size_t index, bool continues) const {
    Observer idle;
    const std::vector<Value> inputs = base().sample(index);
    std::vector<Value> values = session.run_sample(index, inputs, idle, continues);
    std::ranges::transform(values, values.begin(), clone);
    return values;
  }

  /// What a piece with variables gives depends on the samples before, so all of it is worked out at once.
  void run_in_order() {
    const std::vector<size_t> starts = recording_starts();
    Session session(program_);
    for (size_t index = 0; index < size(); ++index) {
      in_order_.push_back(run(session, index, !std::ranges::binary_search(starts, index)));
    }
  }

  Feed computed_feed(const Model& piece, const Port& port, const Shape& shape) const {
    const auto has_file = [](const Feed& feed) { return !feed.file.empty(); };
    const auto source = std::ranges::find_if(base().feeds(), has_file);
    const Place origin = piece.tensor(port.tensor).origin;
    Feed feed{.port = {port.name, origin.exists() ? origin : base().feeds().front().port.tensor},
              .stored_shape = shape,
              .stored_type = name_of(piece.tensor(port.tensor).type),
              .count = size(),
              .fed_shape = shape,
              .computed = true};
    feed.stored_shape.insert(feed.stored_shape.begin(), static_cast<int>(size()));
    if (source != base().feeds().end()) {
      feed.file = source->file;
      feed.steps = source->steps;
      feed.columns = source->fed_shape == shape ? source->columns : std::vector<std::string>{};
    }
    feed.steps.emplace_back("run the operators that were cut off before this input");
    return feed;
  }

  Program program_;
  std::optional<size_t> labelled_output_;
  std::vector<Feed> feeds_;
  std::vector<std::vector<Value>> in_order_;
};

}  // namespace

bool feeds_the_body(const Extraction& extraction, std::span<const Named<std::string>> sources) {
  const Entry feeder = entries_of(extraction.feeder).front();
  return std::ranges::any_of(sources, [&](const Named<std::string>& source) {
    return !source.name.empty() && find_port(source.name, extraction.feeder, feeder, Side::outputs) &&
           !find_port(source.name, extraction.feeder, feeder, Side::inputs);
  });
}

Samples samples_of_body(const Extraction& extraction, const Samples& whole) {
  if (!whole.data->usable()) {
    return whole;  // For the data rules to explain.
  }
  std::optional<size_t> labelled;
  for (size_t i = 0; i < extraction.body_outputs.size(); ++i) {
    if (extraction.body_outputs[i] && extraction.body_outputs[i] == whole.data->labelled_output()) {
      labelled = i;
    }
  }
  Samples samples = whole;
  samples.entry = entries_of(extraction.body).at(extraction.entry);
  try {
    samples.data =
        std::make_shared<const Computed>(whole.data, extraction.feeder, labelled, samples.entry.inputs);
    if (extraction.bypass) {
      samples.bypass = std::make_shared<const Computed>(whole.data, *extraction.bypass, std::nullopt);
    }
  } catch (const OperatorError& error) {
    fail(
        "the head, which lies before --inputs, does not run, as {}; give the samples after it, with --data "
        "{}=PATH",
        error.what(), printable(samples.entry.inputs.back().name));
  }
  return samples;
}

}  // namespace tqlint
