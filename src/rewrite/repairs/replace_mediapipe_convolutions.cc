// Replaces MediaPipe's Convolution2DTransposeBias with TRANSPOSE_CONV, which has since gained a bias.
#include <cstring>

#include "base/error.h"
#include "model/options.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "rewrite/input_shapes.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

/// The custom options are the bytes of a C struct, whose size the operator's shape rule has checked.
schema::TransposeConvOptionsT builtin_options(const Bytes& custom_options) {
  struct {
    int32_t padding;
    int32_t stride_w;
    int32_t stride_h;
  } stored{};
  constexpr int32_t same = 1;
  std::memcpy(&stored, custom_options.data(), sizeof(stored));
  return {.padding = stored.padding == same ? schema::Padding::SAME : schema::Padding::VALID,
          .stride_w = stored.stride_w,
          .stride_h = stored.stride_h};
}

}  // namespace

void replace_mediapipe_convolutions(Attempt& attempt) {
  std::optional<InferredShapes> inferred;
  const auto replace = [&](Editor& edit, int op) {
    const int result = edit.output(op);
    if (edit.op(op).custom_code != "Convolution2DTransposeBias" || result == absent) {
      return false;
    }
    if (!inferred) {
      inferred = infer_shapes(attempt.model);
    }
    const std::optional<Shape>& shape = inferred->shapes[{edit.subgraph(), result}];
    if (!shape || !suits_stored_shapes(attempt.model, {edit.subgraph(), op}) ||
        !is_fixed(edit.tensor(edit.input(op)))) {
      attempt.refused(
          fmt::format("The Convolution2DTransposeBias that writes '{}' stays, as its size is not fixed. Pass "
                      "--input-shape.",
                      edit.tensor(result).name));
      return false;
    }
    edit.replace(op);
    const std::vector inputs{edit.add_ints(*shape, "shape"), edit.input(op, 1), edit.input(op, 0),
                             edit.input(op, 2)};
    set_options(edit.add(OpCode::TRANSPOSE_CONV, inputs, {result}),
                builtin_options(edit.op(op).custom_options));
    return true;
  };
  attempt.fix_each(replace, "Convolution2DTransposeBias operator",
                   "Replaced {} of MediaPipe by TRANSPOSE_CONV.");
}

}  // namespace tqlint
