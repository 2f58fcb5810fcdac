#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace tqlint {

/// Appends a tensor and returns its index.
int add_tensor(Subgraph& graph, Tensor tensor);

/// Makes one of a subgraph's inputs another tensor, in the signatures too.
void replace_input(Model& model, int subgraph, int old_tensor, int new_tensor);

/// The same for all of its outputs, by position, since one tensor may be returned twice.
void replace_outputs(Model& model, int subgraph, const std::vector<int>& outputs);

/// Ends an edit: drops the tensors that nothing refers to, renumbers the rest, and drops the metadata that
/// goes by the indices of tensors or operators. Returns each old tensor's new index, or `absent`.
PerTensor<int> remove_unused_tensors(Model& model);

/// Null if the model has no such entry.
const Metadata* find_metadata(const Model& model, std::string_view name);
void set_metadata(Model& model, const std::string& name, Bytes data);
void remove_metadata(Model& model, std::string_view name);

}  // namespace tqlint
