#include <algorithm>

#include "ops/definition.h"
#include "ops/math/operations.h"
#include "ops/reduce/fold.h"
#include "ops/support/element_types.h"

namespace tqlint::segment_ops {
namespace {

/// One slice for each of `segments`, shaped like what each segment id stands for.
Shape segmented_shape(const Node& node, int segments) {
  const Shape& data = node.input(0).shape;
  const Shape& ids = node.input(1).shape;
  require_type(node.input(1), TensorType::INT32, "list of segment ids");
  require<SizeMismatch>(ids.size() <= data.size() && std::equal(ids.begin(), ids.end(), data.begin()),
                        "the segment ids have shape {}, which is not how the data's {} begins",
                        to_string(ids), to_string(data));
  Shape shape(data.begin() + node.input(1).rank(), data.end());
  shape.insert(shape.begin(), segments);
  return shape;
}

std::vector<Shape> sorted_shapes(const Node& node) {
  require_rank(node.input(1), 1, "list of segment ids");
  int last = -1;
  for (const int id : node.input(1).ints()) {
    require(id >= 0 && (id == last || id == last + 1),
            "segment ids must count up from 0 without gaps, but {} is out of turn", id);
    last = id;
  }
  return {segmented_shape(node, last + 1)};
}

std::vector<Shape> unsorted_shapes(const Node& node) {
  const int segments = single_int(node.input(2), "number of segments");
  require(segments >= 0, "the number of segments is {}", segments);
  return {segmented_shape(node, segments)};
}

/// Slices with a negative id belong to no segment.
template <class T, class Operation>
void reduce_segments(const Call& call) {
  const auto data = call.in<T>(0);
  const auto ids = call.in<int32_t>(1);
  const auto out = call.out<T>();
  const int segments = call.outputs[0]->shape.front();
  std::ranges::fill(out, Operation::template identity<T>);
  for (size_t i = 0; i < ids.size(); ++i) {
    require<KernelFailure>(ids[i] < segments, "a segment id is {}, but there are {} segments", ids[i],
                           segments);
    if (ids[i] >= 0) {
      const size_t size = data.size() / ids.size();
      const auto segment = out.subspan(ids[i] * size, size);
      std::ranges::transform(segment, data.subspan(i * size, size), segment.begin(), Operation{});
    }
  }
}

template <class Operation>
Kernel prepare_segments(const Node& node) {
  return for_type<float, int32_t>(node, shared_type(node),
                                  []<class T>(T) -> Kernel { return reduce_segments<T, Operation>; });
}

OpDefinition unsorted(OpCode code, Prepare prepare) {
  return {.code = code, .shapes = unsorted_shapes, .shape_inputs = {2}, .prepare = prepare};
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::SEGMENT_SUM,
       .shapes = sorted_shapes,
       .shape_inputs = {1},
       .prepare = prepare_segments<Plus>},
      unsorted(OpCode::UNSORTED_SEGMENT_SUM, prepare_segments<Plus>),
      unsorted(OpCode::UNSORTED_SEGMENT_PROD, prepare_segments<Times>),
      unsorted(OpCode::UNSORTED_SEGMENT_MAX, prepare_segments<Larger>),
      unsorted(OpCode::UNSORTED_SEGMENT_MIN, prepare_segments<Smaller>),
  };
}

}  // namespace tqlint::segment_ops
