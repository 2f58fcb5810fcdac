#include "rules/support/extraction_advice.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/shell.h"
#include "base/text.h"
#include "lint/trial_text.h"
#include "model/links.h"
#include "model/tensor_names.h"
#include "ops/table.h"

namespace tqlint {
namespace {

/// With more of the weights than this, what is left out is part of the network and not work at its end.
constexpr double most_weight_share = 0.25;
constexpr size_t most_flags = 16;

/// Operators of one entry of the prepared model that are to go.
class Removal {
 public:
  Removal(const Model& model, int subgraph, std::set<int> operators)
      : graph_(model.subgraphs[subgraph]),
        links_(links_of(graph_)),
        gone_(std::move(operators)),
        live_(graph_.inputs.begin(), graph_.inputs.end()) {
    for (const Operator& op : graph_.operators) {
      if (std::ranges::any_of(op.inputs, [&](int input) { return live_.contains(input); })) {
        live_.insert(op.outputs.begin(), op.outputs.end());
      }
    }
  }

  size_t count() const { return gone_.size(); }

  void add_all_before() {
    for (int index = size() - 1; index >= 0; --index) {
      for (const int input : gone_.contains(index) ? op(index).inputs : std::vector<int>{}) {
        if (input != absent && links_.producer[input] != absent) {
          gone_.insert(links_.producer[input]);
        }
      }
    }
  }

  /// Also takes what merely prepares their operands, which leaves fewer and plainer outputs. Before non-max
  /// suppression that is all the decoding of the boxes, which int8 does badly.
  void add_all_after() {
    const auto suppresses = [&](int index) { return is_a(op(index), Category::suppression); };
    const bool is_custom =
        std::ranges::any_of(gone_, [&](int index) { return op(index).code == OpCode::CUSTOM; });
    for (int index = 0; index < size(); ++index) {
      if (std::ranges::any_of(op(index).inputs, [&](int input) { return is_gone_tensor(input); })) {
        gone_.insert(index);
      }
    }
    const bool takes_decoding = std::ranges::any_of(gone_, suppresses);
    for (int index = size() - 1; index >= 0 && !is_custom; --index) {
      const QuantizationTraits& traits = definition_of(op(index)).quantization;
      const bool is_light =
          takes_decoding ? traits.weights.empty() : only_moves(op(index)) || op(index).code == OpCode::SHAPE;
      if (is_light && only_serves_gone(index)) {
        gone_.insert(index);
      }
    }
  }

  bool takes_few_weights() const {
    double all = 0;
    double taken = 0;
    for (int index = 0; index < size(); ++index) {
      for (const WeightsInput& use : definition_of(op(index)).quantization.weights) {
        const int weights = op(index).input(use.weights);
        const auto bytes = static_cast<double>(weights == absent ? 0 : graph_.tensors[weights].data.size());
        all += bytes;
        taken += gone_.contains(index) ? bytes : 0;
      }
    }
    return all > 0 && taken <= most_weight_share * all;
  }

  /// What the rest reads of them. Nothing if an output would go with them.
  std::vector<int> new_inputs() const {
    if (std::ranges::any_of(graph_.outputs, [&](int output) { return is_gone_tensor(output); })) {
      return {};
    }
    return read_across([&](int index) { return !gone_.contains(index); }, true);
  }

  /// What they read of the rest, after the outputs that stay.
  std::vector<int> new_outputs() const {
    std::vector<int> outputs = graph_.outputs;
    std::erase_if(outputs, [&](int output) { return is_gone_tensor(output); });
    for (const int tensor : read_across([&](int index) { return gone_.contains(index); }, false)) {
      if (links_.producer[tensor] != absent && std::ranges::count(outputs, tensor) == 0) {
        outputs.push_back(tensor);
      }
    }
    return outputs;
  }

 private:
  int size() const { return static_cast<int>(graph_.operators.size()); }
  const Operator& op(int index) const { return graph_.operators[index]; }
  bool is_gone_tensor(int tensor) const {
    return tensor != absent && gone_.contains(links_.producer[tensor]);
  }

  bool only_serves_gone(int index) const {
    return !op(index).outputs.empty() && std::ranges::all_of(op(index).outputs, [&](int output) {
      return std::ranges::count(graph_.outputs, output) == 0 &&
             std::ranges::all_of(links_.consumers[output],
                                 [&](int reader) { return gone_.contains(reader); });
    });
  }

  template <class IsReader>
  std::vector<int> read_across(const IsReader& is_reader, bool are_gone) const {
    std::set<std::pair<int, int>> found;  // In the order that they are computed.
    for (int index = 0; index < size(); ++index) {
      for (const int input : is_reader(index) ? op(index).inputs : std::vector<int>{}) {
        if (live_.contains(input) && is_gone_tensor(input) == are_gone) {
          found.emplace(links_.producer[input], input);
        }
      }
    }
    std::vector<int> tensors;
    for (const auto& [producer, tensor] : found) {
      tensors.push_back(tensor);
    }
    return tensors;
  }

  const Subgraph& graph_;
  Links links_;
  std::set<int> gone_;
  std::set<int> live_;  // The tensors that depend on an input.
};

/// The flags name tensors of the user's file, so one that a repair made will not do.
std::optional<std::string> flag_for(const Model& users, const Model& prepared, std::string_view option,
                                    Place tensor) {
  const Tensor& named = prepared.tensor(tensor);
  if (!named.origin.exists() || users.tensor(named.origin).name != named.name) {
    return std::nullopt;
  }
  return fmt::format("{} {}", option, for_shell(name_to_find(users, named.origin)));
}

bool is_extracted_already(const Model& users, const Model& prepared, int subgraph, Side side) {
  const Subgraph& graph = prepared.subgraphs[subgraph];
  return std::ranges::any_of(side == Side::inputs ? graph.inputs : graph.outputs, [&](int port) {
    const Place origin = graph.tensors[port].origin;
    const Subgraph& whole = users.subgraphs[std::max(origin.subgraph, 0)];
    return std::ranges::count(side == Side::inputs ? whole.inputs : whole.outputs, origin.index) == 0;
  });
}

std::string advice_at(const Model& users, const Model& prepared, std::span<const Place> operators, Side side,
                      bool minds_weights) {
  const std::set<Place> origins(operators.begin(), operators.end());
  for (const Entry& entry : entries_of(prepared)) {
    std::set<int> chosen;
    for (int index = 0; const Operator& op : prepared.subgraphs[entry.subgraph].operators) {
      if (origins.contains(op.origin)) {
        chosen.insert(index);
      }
      ++index;
    }
    if (chosen.empty()) {
      continue;
    }
    const bool is_head = side == Side::inputs;
    Removal removal(prepared, entry.subgraph, std::move(chosen));
    (removal.*(is_head ? &Removal::add_all_before : &Removal::add_all_after))();

    const std::string_view option = is_head ? "--inputs" : "--outputs";
    const std::vector<int> tensors = is_head ? removal.new_inputs() : removal.new_outputs();
    if (tensors.empty() || tensors.size() > most_flags || (minds_weights && !removal.takes_few_weights())) {
      return "";
    }
    std::vector<std::string> flags;
    for (const int tensor : tensors) {
      const std::optional<std::string> flag = flag_for(users, prepared, option, {entry.subgraph, tensor});
      if (!flag) {
        return "";
      }
      flags.push_back(*flag);
    }
    return fmt::format(
        "\n"
        "To run {} at the {} in the application instead, quantize only the rest{}:{}",
        counted(removal.count(), "operator"), is_head ? "start" : "end",
        is_extracted_already(users, prepared, entry.subgraph, side)
            ? fmt::format(" with these {} instead", option)
            : "",
        flags_as_code(flags));
  }
  return "";
}

}  // namespace

std::string extraction_advice(const Model& users, const Model& prepared, std::span<const Place> operators) {
  const std::string tail = advice_at(users, prepared, operators, Side::outputs, true);
  return tail.empty() ? advice_at(users, prepared, operators, Side::inputs, true) : tail;
}

void advise_extraction_of_each(const Model& users, const Model& prepared, std::span<Finding> findings) {
  constexpr size_t most_advised = 16;
  for (Finding& finding : findings.first(std::min(findings.size(), most_advised))) {
    finding.help += extraction_advice(users, prepared, finding.covers);
  }
}

std::string head_extraction_advice(const Prepared& stage, std::span<const Place> operators) {
  return advice_at(stage.model, stage.prepared, operators, Side::inputs, false);
}

}  // namespace tqlint
