#include "model/edit.h"

#include <algorithm>
#include <map>

#include "model/extras.h"

namespace tqlint {
namespace {

/// A tensor that is among `before` twice has a binding for each time, in that order.
void rebind(std::vector<Signature::Binding>& bindings, const std::vector<int>& before,
            const std::vector<int>& after) {
  std::multimap<int, int> successors;
  for (size_t position = 0; position < before.size(); ++position) {
    successors.emplace(before[position], after[position]);
  }
  for (Signature::Binding& binding : bindings) {
    const auto [first, end] = successors.equal_range(binding.tensor);
    if (first == end) {
      continue;
    }
    binding.tensor = first->second;
    if (std::next(first) != end) {
      successors.erase(first);
    }
  }
}

/// Calls `visit(int&)` on each tensor index that a subgraph's operators, interface and signatures hold.
template <class Visit>
void for_each_reference(Model& model, int subgraph, const Visit& visit) {
  const auto visit_all = [&](std::vector<int>& indices) {
    for (int& index : indices) {
      if (index != absent) {
        visit(index);
      }
    }
  };
  Subgraph& graph = model.subgraphs[subgraph];
  visit_all(graph.inputs);
  visit_all(graph.outputs);
  for (Operator& op : graph.operators) {
    visit_all(op.inputs);
    visit_all(op.outputs);
    visit_all(op.intermediates);
  }
  for (Signature& signature : model.signatures) {
    if (signature.subgraph != subgraph) {
      continue;
    }
    for (auto* bindings : {&signature.inputs, &signature.outputs}) {
      for (Signature::Binding& binding : *bindings) {
        visit(binding.tensor);
      }
    }
  }
}

std::vector<bool> used_tensors(Model& model, int subgraph) {
  const Subgraph& graph = model.subgraphs[subgraph];
  std::vector<bool> used(graph.tensors.size());
  std::vector<int> pending;
  for_each_reference(model, subgraph, [&](int index) { pending.push_back(index); });
  while (!pending.empty()) {
    const int index = pending.back();
    pending.pop_back();
    if (index == absent || used[index]) {
      continue;
    }
    used[index] = true;
    if (const TensorScales* scales = tensor_scales_of(graph.tensors[index])) {
      pending.insert(pending.end(), {scales->scales, scales->zero_points});
    }
  }
  return used;
}

void renumber_scales(Tensor& tensor, const std::vector<int>& new_index) {
  const TensorScales* before = tensor_scales_of(tensor);
  if (before == nullptr) {
    return;
  }
  TensorScales after = *before;
  for (int* index : {&after.scales, &after.zero_points}) {
    *index = *index == absent ? absent : new_index[*index];
  }
  auto extras = std::make_shared<TensorExtras>(*tensor.extras);
  extras->tensor_scales = std::move(after);
  tensor.extras = std::move(extras);
}

}  // namespace

int add_tensor(Subgraph& graph, Tensor tensor) {
  graph.tensors.push_back(std::move(tensor));
  return static_cast<int>(graph.tensors.size()) - 1;
}

void replace_input(Model& model, int subgraph, int old_tensor, int new_tensor) {
  std::ranges::replace(model.subgraphs[subgraph].inputs, old_tensor, new_tensor);
  for (Signature& signature : model.signatures) {
    if (signature.subgraph == subgraph) {
      rebind(signature.inputs, {old_tensor}, {new_tensor});
    }
  }
}

void replace_outputs(Model& model, int subgraph, const std::vector<int>& outputs) {
  const std::vector<int> before = std::exchange(model.subgraphs[subgraph].outputs, outputs);
  for (Signature& signature : model.signatures) {
    if (signature.subgraph == subgraph) {
      rebind(signature.outputs, before, outputs);
    }
  }
}

PerTensor<int> remove_unused_tensors(Model& model) {
  PerTensor<int> new_indices(model, absent);
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    Subgraph& graph = model.subgraphs[subgraph];
    std::vector<int>& new_index = new_indices.of_subgraph(subgraph);
    const std::vector<bool> used = used_tensors(model, subgraph);
    std::vector<Tensor> before = std::exchange(graph.tensors, {});
    for (size_t index = 0; index < before.size(); ++index) {
      if (used[index]) {
        new_index[index] = add_tensor(graph, std::move(before[index]));
      }
    }
    for_each_reference(model, subgraph, [&](int& index) { index = new_index[index]; });
    for (Tensor& tensor : graph.tensors) {
      renumber_scales(tensor, new_index);
    }
  }
  remove_metadata(model, "OfflineMemoryAllocation");
  remove_metadata(model, "model_control_dependencies");
  return new_indices;
}

const Metadata* find_metadata(const Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.metadata, name, &Metadata::name);
  return found == model.metadata.end() ? nullptr : &*found;
}

void set_metadata(Model& model, const std::string& name, Bytes data) {
  const auto found = std::ranges::find(model.metadata, name, &Metadata::name);
  if (found == model.metadata.end()) {
    model.metadata.push_back({name, std::move(data)});
  } else {
    found->data = std::move(data);
  }
}

void remove_metadata(Model& model, std::string_view name) {
  std::erase_if(model.metadata, [&](const Metadata& entry) { return entry.name == name; });
}

}  // namespace tqlint
