#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace tqlint {

/// Appends a tensor and returns its index.
int add_tensor(Subgraph& graph, Tensor tensor);

/// Makes one of a subgraph's inputs or outputs another tensor, in the signatures too.
void replace_input(Model& model, int subgraph, int old_tensor, int new_tensor);
void replace_output(Model& model, int subgraph, int old_tensor, int new_tensor);

/// Drops the tensors that nothing refers to and renumbers the rest. Returns each old tensor's new index,
/// or `absent`.
PerTensor<int> remove_unused_tensors(Model& model);

/// Null if the model has no such entry.
const Metadata* find_metadata(const Model& model, std::string_view name);
void set_metadata(Model& model, const std::string& name, Bytes data);
void remove_metadata(Model& model, std::string_view name);

}  // namespace tqlint
