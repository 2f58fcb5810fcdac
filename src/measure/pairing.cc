#include "measure/pairing.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/entry.h"
#include "model/extras.h"
#include "model/links.h"
#include "model/width.h"
#include "ops/support/stored_weights.h"
#include "ops/table.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

/// Weights whose signs agree less than this belong to different layers.
constexpr double least_likeness = 0.9;

/// The batch is left out, since one file may have pinned it.
bool same_size(const Tensor& first, const Tensor& second) {
  if (first.shape.empty() || second.shape.empty()) {
    return true;
  }
  if (first.shape.size() != second.shape.size()) {
    return false;
  }
  for (size_t axis = 1; axis < first.shape.size(); ++axis) {
    if (first.shape[axis] != second.shape[axis] && !is_open(first, axis) && !is_open(second, axis)) {
      return false;
    }
  }
  return true;
}

/// The signs of a constant's first elements, which quantization keeps. Empty for a type that is not read
/// here.
std::vector<int> leading_signs(const Tensor& tensor) {
  constexpr size_t enough = 1024;
  const std::vector<int64_t>& zero_points = tensor.quantization.zero_points;
  const auto signs = [&]<class T>(std::span<const T> values) {
    const double zero = zero_points.empty() ? 0 : static_cast<double>(zero_points.front());
    std::vector<int> result;
    for (const T value : values.first(std::min(values.size(), enough))) {
      result.push_back(static_cast<int>(value > zero) - static_cast<int>(value < zero));
    }
    return result;
  };
  if (sparsity_of(tensor) != nullptr) {
    return {};
  }
  if (is_packed(tensor.type)) {
    const Value values =
        unpack_integers(tensor, {static_cast<int>(std::min(element_count(tensor.shape), enough))});
    return signs(std::span<const int8_t>(values.as<int8_t>()));
  }
  switch (tensor.type) {
    case TensorType::FLOAT32:
      return signs(tensor.data.as<float>());
    case TensorType::INT8:
      return signs(tensor.data.as<int8_t>());
    case TensorType::UINT8:
      return signs(tensor.data.as<uint8_t>());
    case TensorType::FLOAT16:  // Its sign is the same bit as an int16's.
      return signs(tensor.data.as<int16_t>());
    default:
      return {};
  }
}

/// Pairs the tensors of one subgraph.
class Matcher {
 public:
  Matcher(const Subgraph& reference, const Subgraph& quantized, std::vector<int>& partners)
      : reference_(reference),
        quantized_(quantized),
        reference_links_(links_of(reference)),
        quantized_links_(links_of(quantized)),
        partners_(partners),
        claimed_(reference.operators.size()) {
    for (int index = 0; const Tensor& tensor : reference.tensors) {
      const auto [entry, is_new] = by_name_.try_emplace(tensor.name, index);
      entry->second = is_new ? index : absent;
      ++index;
    }
  }

  void run() {
    for (const Operator& op : quantized_.operators) {
      if (is_a(op, Category::conversion) && op.input(0) != absent && op.outputs.size() == 1) {
        inherit(op.inputs.front(), op.outputs.front());
      } else if (const int twin = twin_of(op); twin != absent) {
        claimed_[twin] = true;
        for (size_t i = 0; i < op.outputs.size(); ++i) {
          assign(op.outputs[i], reference_.operators[twin].outputs[i]);
        }
      }
    }
    // An output's partner is known from the start, and so is that of the tensor converted into it.
    for (const Operator& op : quantized_.operators) {
      if (is_a(op, Category::conversion) && op.input(0) != absent && op.outputs.size() == 1) {
        inherit(op.outputs.front(), op.inputs.front());
      }
    }
  }

 private:
  void assign(int tensor, int partner) {
    if (partners_[tensor] == absent) {
      partners_[tensor] = partner;
    }
  }

  void inherit(int from, int to) { assign(to, partners_[from]); }

  /// The operator of the float model that computes what this one does.
  int twin_of(const Operator& op) const {
    if (op.outputs.empty()) {
      return absent;
    }
    const auto named = by_name_.find(quantized_.tensors[op.outputs.front()].name);
    if (named != by_name_.end() && named->second != absent) {
      const int producer = reference_links_.producer[named->second];
      // Converters number the names that they make up, so a name alone can mislead.
      if (producer != absent && has_outputs_like(op, producer) && likeness(op, producer) >= least_likeness) {
        return producer;
      }
    }
    int best = absent;
    double best_score = 0;
    for (int candidate = 0; candidate < std::ssize(reference_.operators); ++candidate) {
      const double found = score(op, candidate);
      if (found > best_score) {
        best = candidate;
        best_score = found;
      }
    }
    return best;
  }

  bool has_outputs_like(const Operator& op, int candidate) const {
    const auto alike = [&](int ours, int theirs) {
      return same_size(quantized_.tensors[ours], reference_.tensors[theirs]);
    };
    return std::ranges::equal(op.outputs, reference_.operators[candidate].outputs, alike);
  }

  /// 0 unless the candidate is of the same kind and either reads the same tensors or has the same weights.
  double score(const Operator& op, int candidate) const {
    const Operator& other = reference_.operators[candidate];
    if (claimed_[candidate] || other.code != op.code || !has_outputs_like(op, candidate)) {
      return 0;
    }
    bool reads_the_same = false;
    for (const int input : op.inputs) {
      if (input == absent || partners_[input] == absent) {
        continue;
      }
      if (std::ranges::count(other.inputs, partners_[input]) == 0) {
        reads_the_same = false;
        break;
      }
      reads_the_same = true;
    }
    const double alike = likeness(op, candidate);
    const bool has_weights = !weights_of(quantized_, quantized_links_, op).empty();
    return alike >= least_likeness && (reads_the_same || has_weights) ? alike + (reads_the_same ? 1 : 0) : 0;
  }

  /// The signs of the first sizeable constant that an operator reads, directly or through a conversion.
  static std::vector<int> weights_of(const Subgraph& graph, const Links& links, const Operator& op) {
    constexpr size_t fewest = 16;
    for (int input : op.inputs) {
      if (input != absent && links.producer[input] != absent &&
          is_a(graph.operators[links.producer[input]], Category::conversion)) {
        input = graph.operators[links.producer[input]].input(0);
      }
      if (input != absent && graph.tensors[input].is_constant()) {
        std::vector<int> signs = leading_signs(graph.tensors[input]);
        if (signs.size() >= fewest) {
          return signs;
        }
      }
    }
    return {};
  }

  /// The share of the weights whose signs do not conflict; 1 where there are none to compare.
  double likeness(const Operator& op, int candidate) const {
    const std::vector<int> ours = weights_of(quantized_, quantized_links_, op);
    const std::vector<int> theirs = weights_of(reference_, reference_links_, reference_.operators[candidate]);
    const size_t count = std::min(ours.size(), theirs.size());
    size_t conflicts = 0;
    for (size_t i = 0; i < count; ++i) {
      conflicts += static_cast<size_t>(ours[i] * theirs[i] < 0);
    }
    return count == 0 ? 1 : 1 - (static_cast<double>(conflicts) / static_cast<double>(count));
  }

  const Subgraph& reference_;
  const Subgraph& quantized_;
  Links reference_links_;
  Links quantized_links_;
  std::vector<int>& partners_;
  std::vector<bool> claimed_;
  std::map<std::string, int> by_name_;  // `absent` where a name is not unique.
};

std::string listed_shapes(const Model& model, const std::vector<Port>& ports) {
  std::vector<std::string> shapes;
  shapes.reserve(ports.size());
  for (const Port& port : ports) {
    shapes.push_back(to_string(model.tensor(port.tensor).shape));
  }
  return listed_briefly(shapes);
}

/// By their names in the signature, then by those of their tensors, and what is left by size, in order.
void pair_ports(const Model& reference, std::vector<Port> free, const std::vector<Port>& ports,
                std::string_view side, Quantized& result) {
  if (free.size() != ports.size()) {
    fail("the float model has {}, the quantized one {}", counted(free.size(), side), ports.size());
  }
  enum class Clue { port_name, tensor_name, size };
  for (const Clue clue : {Clue::port_name, Clue::tensor_name, Clue::size}) {
    for (const Port& port : ports) {
      const Tensor& tensor = result.model.tensor(port.tensor);
      const auto match = std::ranges::find_if(free, [&](const Port& other) {
        const Tensor& theirs = reference.tensor(other.tensor);
        const bool is_named = clue == Clue::port_name ? other.name == port.name : theirs.name == tensor.name;
        return (is_named || clue == Clue::size) && same_size(theirs, tensor);
      });
      if (result.partners[port.tensor] == absent && match != free.end()) {
        result.partners[port.tensor] = match->tensor.index;
        free.erase(match);
      } else if (result.partners[port.tensor] == absent && clue == Clue::size) {
        fail("the quantized model's {} '{}' has shape {}, where the float model has {}", side, port.name,
             to_string(tensor.shape), listed_shapes(reference, free));
      }
    }
  }
}

/// Makes origins lead to the float model's file, as they do in a model that tqlint quantized.
void adopt_origins(const Model& reference, Quantized& result) {
  for (int subgraph = 0; subgraph < std::ssize(result.model.subgraphs); ++subgraph) {
    Subgraph& graph = result.model.subgraphs[subgraph];
    const std::vector<int>& partners = result.partners.of_subgraph(subgraph);
    const bool has_twin = subgraph < std::ssize(reference.subgraphs);
    const Links links = has_twin ? links_of(reference.subgraphs[subgraph]) : Links{};
    for (size_t i = 0; i < graph.tensors.size(); ++i) {
      graph.tensors[i].origin =
          partners[i] == absent ? Place{} : reference.tensor({subgraph, partners[i]}).origin;
    }
    for (Operator& op : graph.operators) {
      const int partner = op.outputs.empty() ? absent : partners[op.outputs.front()];
      const int twin = partner == absent ? absent : links.producer[partner];
      op.origin = twin == absent ? Place{} : reference.op({subgraph, twin}).origin;
    }
  }
}

}  // namespace

Quantized pair_with(const Model& reference, Model quantized) {
  const std::vector<Entry> theirs = entries_of(reference);
  const std::vector<Entry> ours = entries_of(quantized);
  if (!std::ranges::equal(theirs, ours, {}, &Entry::subgraph, &Entry::subgraph)) {
    fail("the two models do not have the same signatures");
  }
  PerTensor<int> partners(quantized, absent);
  Quantized result{std::move(quantized), std::move(partners)};
  for (size_t i = 0; i < ours.size(); ++i) {
    pair_ports(reference, theirs[i].inputs, ours[i].inputs, "input", result);
    pair_ports(reference, theirs[i].outputs, ours[i].outputs, "output", result);
  }

  const size_t shared = std::min(reference.subgraphs.size(), result.model.subgraphs.size());
  for (int subgraph = 0; std::cmp_less(subgraph, shared); ++subgraph) {
    const Subgraph& before = reference.subgraphs[subgraph];
    const Subgraph& after = result.model.subgraphs[subgraph];
    std::vector<int>& row = result.partners.of_subgraph(subgraph);
    for (size_t i = 0; before.inputs.size() == after.inputs.size() && i < after.inputs.size(); ++i) {
      row[after.inputs[i]] = row[after.inputs[i]] == absent ? before.inputs[i] : row[after.inputs[i]];
    }
    Matcher(before, after, row).run();
  }
  adopt_origins(reference, result);
  return result;
}

}  // namespace tqlint
