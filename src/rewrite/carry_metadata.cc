#include "rewrite/carry_metadata.h"

#include <algorithm>

#include "dataset/conventions.h"
#include "dataset/metadata.h"
#include "model/edit.h"
#include "model/entry.h"

namespace tqlint {
namespace {

namespace format = schema::metadata;
using flatbuffers::Offset;
template <class T>
using List = flatbuffers::Vector<Offset<T>>;

/// Where a port of the rewritten model gets its description.
struct PortSource {
  std::string name;
  int position = absent;                      ///< Among the old ports.
  const format::Tensor* described = nullptr;  ///< Null for a new port.
  const Successor* successor = nullptr;
  bool has_stale_size = false;
};

struct SideSource {
  std::vector<PortSource> ports;
  bool is_intact = false;  ///< The same ports in the same units, though perhaps in another order.
};

struct GraphSource {
  int subgraph = 0;
  int old_subgraph = 0;
  SideSource inputs;
  SideSource outputs;
};

/// A tensor that a repair added may share a port's origin, and a stripped model has no names, so it takes
/// both.
bool is_same_port(const Tensor& one, const Tensor& other) {
  return one.origin == other.origin && one.name == other.name;
}

bool has_default_size(const format::Tensor* tensor) {
  const format::Content* content = tensor == nullptr ? nullptr : tensor->content();
  const format::Image* image = content == nullptr ? nullptr : content->kind_as_Image();
  return image != nullptr && image->default_size() != nullptr;
}

bool is_unchanged(const GraphSource& graph) {
  const auto is_as_it_was = [](const SideSource& side) {
    return side.is_intact && std::ranges::is_sorted(side.ports, {}, &PortSource::position) &&
           std::ranges::none_of(side.ports, &PortSource::has_stale_size);
  };
  return graph.subgraph == graph.old_subgraph && is_as_it_was(graph.inputs) && is_as_it_was(graph.outputs);
}

/// Finds each port's counterpart in the model before the rewrite.
struct Matcher {
  const Model& before;
  const Model& after;
  std::span<const Successor> successors;

  PortSource source_of(const Port& port, size_t place, std::span<const Port> old_ports,
                       const List<format::Tensor>* described) const {
    const Tensor& tensor = after.tensor(port.tensor);
    const auto found = std::ranges::find(successors, port.tensor, &Successor::new_port);
    const Successor* successor = found == successors.end() ? nullptr : &*found;
    const auto is_counterpart = [&](const Port& candidate) {
      return successor != nullptr ? candidate.tensor == successor->old_port
                                  : is_same_port(before.tensor(candidate.tensor), tensor);
    };
    // A tensor that is returned twice has a description for each place.
    const bool has_stayed = place < old_ports.size() && is_counterpart(old_ports[place]);
    const auto old = has_stayed ? old_ports.begin() + static_cast<ptrdiff_t>(place)
                                : std::ranges::find_if(old_ports, is_counterpart);
    if (old == old_ports.end()) {
      return {port.name};
    }
    const auto position = static_cast<int>(old - old_ports.begin());
    const Tensor& was = before.tensor(old->tensor);
    const bool is_resized = was.shape != tensor.shape || was.shape_signature != tensor.shape_signature;
    const format::Tensor* description = element(described, position);
    return {port.name, position, description, successor, is_resized && has_default_size(description)};
  }

  SideSource source_of(std::span<const Port> ports, std::span<const Port> old_ports,
                       const List<format::Tensor>* described) const {
    SideSource side{.is_intact = ports.size() == old_ports.size()};
    for (const Port& port : ports) {
      PortSource source = source_of(port, side.ports.size(), old_ports, described);
      side.is_intact = side.is_intact && source.position != absent && source.successor == nullptr;
      side.ports.push_back(std::move(source));
    }
    return side;
  }
};

/// What takes the place of a declared normalization once its port has changed units. Nothing if the two go
/// along different axes.
std::optional<Normalization> combined(const Normalization& declared, const Normalization& change, Side side) {
  const size_t channels =
      is_uniform(declared) ? 1 : std::max(declared.mean.size(), declared.deviation.size());
  const size_t features = is_uniform(change) ? 1 : change.mean.size();
  if (channels > 1 && features > 1 && channels != features) {
    return std::nullopt;
  }
  Normalization both{.mean = {}, .deviation = {}};
  for (size_t i = 0; i < std::max(channels, features); ++i) {
    const auto at = [i](const std::vector<float>& values) { return values[i % values.size()]; };
    if (side == Side::inputs) {
      both.mean.push_back(at(declared.mean) + (at(change.mean) * at(declared.deviation)));
      both.deviation.push_back(at(declared.deviation) * at(change.deviation));
    } else {
      both.mean.push_back((at(declared.mean) - at(change.mean)) / at(change.deviation));
      both.deviation.push_back(at(declared.deviation) / at(change.deviation));
    }
  }
  return both;
}

/// Writes new tables that point into a copy of the old flatbuffer, so that what they keep of it stays whole,
/// fields that tqlint does not know included.
class Writer {
 public:
  explicit Writer(const Declarations& old) : old_(old) {
    constexpr size_t widest_alignment = 16;  // That of custom metadata.
    builder_.PreAlign(old.buffer().size(), widest_alignment);
    builder_.PushBytes(old.buffer().data(), old.buffer().size());
    old_start_ = builder_.GetSize();
  }

  Bytes write(std::span<const GraphSource> sources) {
    std::vector<Offset<format::Graph>> graphs;
    for (const GraphSource& source : sources) {
      graphs.resize(source.subgraph, format::CreateGraph(builder_));
      graphs.push_back(graph(source));
    }
    const format::Root& old = *format::GetRoot(old_.buffer().data());
    const auto root =
        format::CreateRoot(builder_, kept(old.name()), kept(old.description()), kept(old.version()),
                           builder_.CreateVector(graphs), kept(old.author()), kept(old.licence()),
                           kept(old.files()), kept(old.oldest_parser()));
    format::FinishRootBuffer(builder_, root);
    return Bytes::of(
        std::vector(builder_.GetBufferPointer(), builder_.GetBufferPointer() + builder_.GetSize()));
  }

 private:
  /// A builder's offsets count back from the end of its buffer.
  template <class T>
  Offset<T> kept(const T* part, bool still_holds = true) const {
    if (part == nullptr || !still_holds) {
      return {};
    }
    const auto position = reinterpret_cast<const uint8_t*>(part) - old_.buffer().data();
    return static_cast<flatbuffers::uoffset_t>(old_start_ - position);
  }

  Offset<format::Graph> graph(const GraphSource& source) {
    const format::Graph& old = *old_.graph(source.old_subgraph);
    const auto inputs = tensors(source.inputs, Side::inputs);
    const auto outputs = tensors(source.outputs, Side::outputs);
    const bool same_inputs = source.inputs.is_intact;
    const bool same_outputs = source.outputs.is_intact;
    return format::CreateGraph(builder_, kept(old.name()), kept(old.description()), inputs, outputs,
                               kept(old.files()), kept(old.input_steps(), same_inputs),
                               kept(old.output_steps(), same_outputs), kept(old.input_groups(), same_inputs),
                               kept(old.output_groups(), same_outputs), kept(old.custom(), same_outputs));
  }

  Offset<List<format::Tensor>> tensors(const SideSource& source, Side side) {
    std::vector<Offset<format::Tensor>> list;
    list.reserve(source.ports.size());
    for (const PortSource& port : source.ports) {
      list.push_back(tensor(port, side));
    }
    return builder_.CreateVector(list);
  }

  Offset<format::Tensor> tensor(const PortSource& port, Side side) {
    if (port.described == nullptr) {
      return format::CreateTensor(builder_, builder_.CreateString(port.name));
    }
    const format::Tensor& old = *port.described;
    const bool same_units = port.successor == nullptr;
    if (same_units && !port.has_stale_size) {
      return kept(&old);
    }
    const auto content = port.has_stale_size ? without_size(*old.content()) : kept(old.content());
    const auto steps = same_units ? kept(old.steps()) : rescaled_steps(old, *port.successor, side);
    // The usual description states the range of the values.
    return format::CreateTensor(builder_, kept(old.name()), kept(old.description(), same_units),
                                kept(old.axis_names()), content, steps, kept(old.statistics(), same_units),
                                kept(old.files()));
  }

  Offset<format::Content> without_size(const format::Content& old) {
    const auto image = format::CreateImage(builder_, old.kind_as_Image()->colour_space());
    return format::CreateContent(builder_, format::ContentKind::Image, image.Union(), kept(old.axes()));
  }

  Offset<List<format::Step>> rescaled_steps(const format::Tensor& old, const Successor& successor,
                                            Side side) {
    std::vector<Offset<format::Step>> steps;
    if (const auto both = combined(normalization_of(old).value_or(Normalization{}), successor.change, side)) {
      const auto scaling = format::CreateScalingDirect(builder_, &both->mean, &both->deviation);
      steps.push_back(format::CreateStep(builder_, format::StepKind::Scaling, scaling.Union()));
    }
    for (size_t i = 0; const format::Step* step = element(old.steps(), i); ++i) {
      if (step->kind_type() != format::StepKind::Scaling) {
        steps.push_back(kept(step));
      }
    }
    return builder_.CreateVector(steps);
  }

  const Declarations& old_;
  flatbuffers::FlatBufferBuilder builder_;
  flatbuffers::uoffset_t old_start_ = 0;
};

}  // namespace

void carry_metadata(const Model& before, Model& after, std::span<const Successor> successors) {
  if (find_metadata(before, declarations_entry) == nullptr) {
    return;
  }
  const Declarations old(before);
  const Matcher matcher{before, after, successors};
  const std::vector<Entry> old_entries = entries_of(before);
  std::vector<GraphSource> sources;
  for (const Entry& entry : entries_of(after)) {
    const auto was = std::ranges::find(old_entries, entry.key, &Entry::key);
    if (was == old_entries.end()) {
      continue;
    }
    const format::Graph* described = old.graph(was->subgraph);
    const bool is_described = described != nullptr;
    sources.push_back(
        {entry.subgraph, was->subgraph,
         matcher.source_of(entry.inputs, was->inputs, is_described ? described->inputs() : nullptr),
         matcher.source_of(entry.outputs, was->outputs, is_described ? described->outputs() : nullptr)});
  }
  if (sources.size() == old_entries.size() && std::ranges::all_of(sources, is_unchanged)) {
    return;
  }
  std::erase_if(sources,
                [&](const GraphSource& source) { return old.graph(source.old_subgraph) == nullptr; });
  if (sources.empty()) {
    remove_metadata(after, declarations_entry);
  } else {
    set_metadata(after, std::string(declarations_entry), Writer(old).write(sources));
  }
}

}  // namespace tqlint
