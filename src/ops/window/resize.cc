#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/support/element_types.h"
#include "target/resize_step.h"

namespace tqlint::resize_ops {
namespace {

/// Beyond this, a float cannot tell one position from the next.
constexpr int longest_axis = 1 << 24;

std::vector<Shape> resize_shapes(const Node& node) {
  require_rank(node.input(0), 4, "input");
  require_type(node.input(1), TensorType::INT32, "size");
  require(node.input(1).shape == Shape{2}, "the size has shape {}, but must be a height and a width",
          to_string(node.input(1).shape));
  const Shape& input = node.input(0).shape;
  const std::vector<int> size = node.input(1).ints();
  const Shape output{input[0], as_dimension(size[0]), as_dimension(size[1]), input[3]};
  require<SizeMismatch>(node.input(0).count() > 0 || std::ranges::count(output, 0) > 0,
                        "an empty image cannot be resized to {}", to_string(size));
  return {output};
}

std::vector<Shape> bilinear_shapes(const Node& node) {
  const auto& options = options_of<schema::ResizeBilinearOptionsT>(node.op);
  require(!options.align_corners || !options.half_pixel_centers,
          "align_corners and half_pixel_centers cannot both be set");
  std::vector<Shape> shapes = resize_shapes(node);
  require<SizeMismatch>(shapes[0][1] > 0 && shapes[0][2] > 0, "the output would be empty");
  return shapes;
}

/// How the output's positions along one axis fall in the input: `span` there for each `steps` here.
struct Axis {
  int input;
  int span;
  int steps;
  bool align_corners;
  bool half_pixel_centers;

  float scale() const { return static_cast<float>(span) / static_cast<float>(steps); }
  size_t inside(int64_t position) const { return std::clamp<int64_t>(position, 0, input - 1); }
};

/// What `sample` gives for each of the output's rows, and for each of its columns.
template <class Table, class Sample>
std::array<std::vector<Sample>, 2> samples_of(const Node& node, Sample (*sample)(const Axis&, int)) {
  const Table& options = options_of<Table>(node.op);
  std::array<std::vector<Sample>, 2> samples;
  for (size_t i = 0; i < samples.size() && node.output().count() > 0; ++i) {
    const int input = node.input(0).shape[i + 1];
    const int output = node.output().shape[i + 1];
    require<Unsupported>(output <= longest_axis, "the output is {} pixels across", output);
    const int ends = options.align_corners && output > 1 ? 1 : 0;
    const Axis axis{input, input - ends, output - ends, options.align_corners, options.half_pixel_centers};
    for (int position = 0; position < output; ++position) {
      samples[i].push_back(sample(axis, position));
    }
  }
  return samples;
}

/// Calls `visit(image, row, column, pixel)` for each pixel of the output, with the samples of its position.
template <class Sample, class Visit>
Kernel resize_kernel(std::array<std::vector<Sample>, 2> samples, Visit visit) {
  return [samples = std::move(samples), visit](const Call& call) {
    const auto in = call.inputs[0]->bytes();
    const Shape& shape = call.inputs[0]->shape;
    const size_t pixel_size = shape[3] * element_size(call.inputs[0]->type);
    std::byte* out = call.outputs[0]->data;
    for (size_t image = 0; image < in.size(); image += in.size() / shape[0]) {
      const auto pixel_at = [&](size_t y, size_t x) { return &in[image + (y * shape[2] + x) * pixel_size]; };
      for (const Sample& row : samples[0]) {
        for (const Sample& column : samples[1]) {
          visit(pixel_at, row, column, std::span(out, pixel_size));
          out += pixel_size;
        }
      }
    }
  };
}

size_t nearest_sample(const Axis& axis, int position) {
  const float source = (static_cast<float>(position) + (axis.half_pixel_centers ? 0.5F : 0)) * axis.scale();
  return axis.inside(static_cast<int64_t>(axis.align_corners ? std::round(source) : source));
}

Kernel prepare_nearest(const Node& node) {
  require_types(node, element_size(shared_type(node)) != 0);
  return resize_kernel(samples_of<schema::ResizeNearestNeighborOptionsT>(node, nearest_sample),
                       [](const auto& pixel_at, size_t y, size_t x, std::span<std::byte> out) {
                         std::memcpy(out.data(), pixel_at(y, x), out.size());
                       });
}

/// The two neighbours of a position, and what each weighs.
template <class Weight>
struct Between {
  size_t low;
  size_t high;
  Weight low_weight;
  Weight high_weight;
};

Between<float> float_sample(const Axis& axis, int position) {
  const float centre = axis.half_pixel_centers ? 0.5F : 0;
  const float source = (static_cast<float>(position) + centre) * axis.scale() - centre;
  const float low = std::max(std::floor(source), 0.0F);
  return {.low = axis.inside(static_cast<int64_t>(low)),
          .high = axis.inside(static_cast<int64_t>(std::ceil(source))),
          .low_weight = 1 - (source - low),
          .high_weight = source - low};
}

Between<int32_t> fixed_sample(const Axis& axis, int position) {
  const int64_t source = resize_source(position, axis.span, axis.steps, axis.half_pixel_centers);
  const auto past_low = static_cast<int32_t>(source % resize_unit);
  return {.low = axis.inside(source / resize_unit),
          .high = axis.inside((source + resize_unit - 1) / resize_unit),
          .low_weight = resize_unit - past_low,
          .high_weight = past_low};
}

/// Weighs four neighbours as `Sum`s, in LiteRT's order, and stores what `finish` makes of the total.
template <class T, class Sum, class Weight, class Finish>
Kernel bilinear_kernel(const Node& node, Between<Weight> (*sample)(const Axis&, int), Finish finish) {
  const auto blend = [finish](const auto& pixel_at, Between<Weight> row, Between<Weight> column,
                              std::span<std::byte> pixel) {
    const auto* top_left = reinterpret_cast<const T*>(pixel_at(row.low, column.low));
    const auto* bottom_left = reinterpret_cast<const T*>(pixel_at(row.high, column.low));
    const auto* top_right = reinterpret_cast<const T*>(pixel_at(row.low, column.high));
    const auto* bottom_right = reinterpret_cast<const T*>(pixel_at(row.high, column.high));
    auto* out = reinterpret_cast<T*>(pixel.data());
    for (size_t i = 0; i < pixel.size() / sizeof(T); ++i) {
      out[i] =
          static_cast<T>(finish(static_cast<Sum>(top_left[i]) * row.low_weight * column.low_weight +
                                static_cast<Sum>(bottom_left[i]) * row.high_weight * column.low_weight +
                                static_cast<Sum>(top_right[i]) * row.low_weight * column.high_weight +
                                static_cast<Sum>(bottom_right[i]) * row.high_weight * column.high_weight));
    }
  };
  return resize_kernel(samples_of<schema::ResizeBilinearOptionsT>(node, sample), blend);
}

Kernel prepare_bilinear(const Node& node) {
  const auto unscaled = [ties_up = node.rounding.other == Rescaling::once](auto sum) {
    return (sum + (1 << 19) - (sum < 0 && !ties_up ? 1 : 0)) >> 20;
  };
  switch (shared_type(node)) {
    case TensorType::FLOAT32:
      return bilinear_kernel<float, float>(node, float_sample, std::identity{});
    case TensorType::UINT8:
      return bilinear_kernel<uint8_t, float>(node, float_sample, [](float sum) { return sum + 0.5F; });
    case TensorType::INT8:
      return bilinear_kernel<int8_t, int32_t>(node, fixed_sample, unscaled);
    case TensorType::INT16:
      return bilinear_kernel<int16_t, int64_t>(node, fixed_sample, unscaled);
    default:
      unsupported_types(node);
  }
}

int bilinear_version(const Subgraph& graph, const Operator& op) {
  const bool centred = options_of<schema::ResizeBilinearOptionsT>(op).half_pixel_centers;
  return std::max(version_by_type<2, 4>(graph, op), centred ? 3 : 1);
}

int nearest_version(const Subgraph& graph, const Operator& op) {
  const auto& options = options_of<schema::ResizeNearestNeighborOptionsT>(op);
  return std::max(version_by_type<2, 4>(graph, op),
                  options.half_pixel_centers || options.align_corners ? 3 : 1);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::RESIZE_BILINEAR,
       .category = Category::resize,
       .shapes = bilinear_shapes,
       .shape_inputs = {1},
       .prepare = prepare_bilinear,
       .quantization =
           {.form = IntegerForm::same_scale,
            .int16 = true,
            .remark =
                "Where the integer kernel's rounded step carries it past the end of a long "
                "axis, the reference kernel reads whatever lies there; tqlint and XNNPACK stay at the edge."},
       .version = bilinear_version},
      {.code = OpCode::RESIZE_NEAREST_NEIGHBOR,
       .category = Category::resize,
       .shapes = resize_shapes,
       .shape_inputs = {1},
       .prepare = prepare_nearest,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true},
       .version = nearest_version},
  };
}

}  // namespace tqlint::resize_ops
