#include "driver/cutting.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "dataset/adapter.h"
#include "model/tensor_names.h"
#include "model/variables.h"
#include "model/write.h"
#include "options/float_models.h"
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
    feed.steps.emplace_back("run the part that was cut off the start");
    return feed;
  }

  Program program_;
  std::optional<size_t> labelled_output_;
  std::vector<Feed> feeds_;
  std::vector<std::vector<Value>> in_order_;
};

size_t operator_count(const Model& model) {
  return operator_places(model).size();
}

void save_piece(const std::string& path, const std::optional<Model>& piece, Product product, Report& report) {
  if (!path.empty() && piece) {
    write_file(path, write_model(marked_as(product, *piece)).view());
    report.remarks.push_back(fmt::format("Saved the {} as a float model, in {}.",
                                         product == Product::head ? "head" : "tail", path));
  }
}

}  // namespace

std::optional<Cut> requested_cut(const Settings& settings, const Model& model) {
  std::optional<Cut> cut;
  const auto add = [&](std::string_view option, const std::vector<std::string>& names,
                       std::vector<int> Cut::* side) {
    for (const std::string& name : names) {
      const Place tensor = find_tensor(model, name, option);
      Cut& so_far = cut ? *cut : cut.emplace(Cut{tensor.subgraph});
      if (so_far.subgraph != tensor.subgraph) {
        fail("{}: '{}' is in another signature than the rest of the cut; cut one at a time", option,
             printable(name));
      }
      (so_far.*side).push_back(tensor.index);
    }
  };
  add("--inputs", settings.cut_inputs, &Cut::inputs);
  add("--outputs", settings.cut_outputs, &Cut::outputs);
  return cut;
}

void keep_body(const Pieces& pieces, Subject& subject, std::vector<Finding>& findings) {
  std::set<Place> operators;
  std::set<Place> tensors;
  for (const Place place : operator_places(subject.prepared)) {
    operators.insert(subject.prepared.op(place).origin);
  }
  for (const Place place : operator_places(pieces.body)) {
    operators.erase(pieces.body.op(place).origin);
  }
  for (const Place place : tensor_places(pieces.body)) {
    tensors.insert(pieces.body.tensor(place).origin);
  }
  const auto is_gone = [&](Place op) { return operators.contains(op); };
  std::erase_if(findings, [&](const Finding& finding) {
    const Location& location = finding.location;
    return location.op.exists() ? is_gone(location.op) && std::ranges::all_of(finding.covers, is_gone)
                                : location.tensor.exists() && !tensors.contains(location.tensor);
  });
  subject.prepared = pieces.body;
  subject.is_cut = true;
}

bool feeds_the_body(const Pieces& pieces, std::span<const Named<std::string>> sources) {
  const Entry feeder = entries_of(pieces.feeder).front();
  const auto names_any = [&](const std::string& name, const std::vector<Port>& ports) {
    return std::ranges::any_of(
        ports, [&](const Port& port) { return names_port(name, pieces.feeder, feeder, port); });
  };
  return std::ranges::any_of(sources, [&](const Named<std::string>& source) {
    return !source.name.empty() && names_any(source.name, feeder.outputs) &&
           !names_any(source.name, feeder.inputs);
  });
}

Samples samples_of_body(const Pieces& pieces, const Samples& whole) {
  if (!whole.data->usable()) {
    return whole;  // For the data rules to explain.
  }
  std::optional<size_t> labelled;
  for (size_t i = 0; i < pieces.body_outputs.size(); ++i) {
    if (pieces.body_outputs[i] && pieces.body_outputs[i] == whole.data->labelled_output()) {
      labelled = i;
    }
  }
  Samples samples = whole;
  samples.entry = entries_of(pieces.body).at(pieces.entry);
  try {
    samples.data =
        std::make_shared<const Computed>(whole.data, pieces.feeder, labelled, samples.entry.inputs);
    if (pieces.bypass) {
      samples.bypass = std::make_shared<const Computed>(whole.data, *pieces.bypass, std::nullopt);
    }
  } catch (const OperatorError& error) {
    fail("the part that was cut off does not run, as {}; give the samples after it, with --data {}=PATH",
         error.what(), printable(samples.entry.inputs.back().name));
  }
  return samples;
}

std::string cut_remark(const Pieces& pieces) {
  std::vector<std::string> parts;
  if (pieces.head) {
    parts.push_back(
        fmt::format("a head of {} (--save-head)", counted(operator_count(*pieces.head), "operator")));
  }
  if (pieces.tail) {
    parts.push_back(
        fmt::format("a tail of {} (--save-tail)", counted(operator_count(*pieces.tail), "operator")));
  }
  return fmt::format(
      "Cut the model down to {}.{}", counted(operator_count(pieces.body), "operator"),
      parts.empty() ? "" : fmt::format(" The application must do the rest: {}.", listed(parts)));
}

void check_pieces_exist(const Settings& settings, const Pieces* pieces) {
  if (!settings.save_head.empty() && (pieces == nullptr || !pieces->head)) {
    fail("--save-head: nothing is cut off the start of the model; pass --inputs TENSOR");
  }
  if (!settings.save_tail.empty() && (pieces == nullptr || !pieces->tail)) {
    fail("--save-tail: nothing is cut off the end of the model; pass --outputs TENSOR");
  }
}

void save_pieces(const Settings& settings, const Pieces& pieces, Report& report) {
  save_piece(settings.save_head, pieces.head, Product::head, report);
  save_piece(settings.save_tail, pieces.tail, Product::tail, report);
}

}  // namespace tqlint
