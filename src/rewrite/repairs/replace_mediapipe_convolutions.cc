// Replaces MediaPipe's Convolution2DTransposeBias with TRANSPOSE_CONV, which has since gained a bias.
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "model/options.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "rewrite/input_shapes.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

bool is_mediapipe_convolution(const Operator& op) {
  return op.custom_code == "Convolution2DTransposeBias";
}

/// The custom options are the bytes of a C struct, whose size the operator's shape rule has checked.
schema::TransposeConvOptionsT builtin_options(const Bytes& custom_options) {
  struct {
    int32_t padding;
    int32_t stride_w;
    int32_t stride_h;
  } stored{};
  constexpr int32_t same = 1;
  std::memcpy(&stored, custom_options.data(), sizeof(stored));
  schema::TransposeConvOptionsT options;
  options.padding = stored.padding == same ? schema::Padding::SAME : schema::Padding::VALID;
  options.stride_w = stored.stride_w;
  options.stride_h = stored.stride_h;
  return options;
}

}  // namespace

void replace_mediapipe_convolutions(Attempt& attempt) {
  std::optional<InferredShapes> inferred;
  const std::vector<Place> origins = edit_each_operator(attempt.model, [&](Editor& edit, int op) {
    const int result = edit.output(op);
    if (!is_mediapipe_convolution(edit.op(op)) || result == absent) {
      return false;
    }
    if (!inferred) {
      inferred = infer_shapes(attempt.model);
    }
    const std::optional<Shape>& shape = inferred->shapes[{edit.subgraph(), result}];
    if (!shape || !is_fixed(edit.tensor(edit.input(op)))) {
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
  });
  if (!origins.empty()) {
    attempt.fixed(fmt::format("Replaced {} of MediaPipe by TRANSPOSE_CONV.",
                              counted(origins.size(), "Convolution2DTransposeBias operator")),
                  origins);
  }
}

}  // namespace tqlint
