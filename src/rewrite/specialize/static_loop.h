#pragma once

#include <optional>
#include <vector>

#include "rewrite/recurrent_loop.h"
#include "rewrite/repair.h"
#include "rewrite/specialize/loop_variables.h"

namespace tqlint {

/// Adds to `graph` a WHILE that computes what the unrolled steps of `loop` do, with fixed shapes and no
/// lists, as TFLite Micro and the int8 kernels need. Returns the values that take the place of the unrolled
/// results, or nothing if the loop has no such form.
std::optional<std::vector<int>> add_static_loop(const Model& model, const RecurrentLoop& loop,
                                                const UnrolledLoop& unrolled, const RepairOptions& options,
                                                StaticGraph& graph, TensorLists& lists);

/// Drops the variables of such a WHILE that no result depends on.
void drop_unread_variables(Model& model, Place loop);

}  // namespace tqlint
