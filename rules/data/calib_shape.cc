#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/data/sources.h"
#include "rules/data/swapped_sources.h"
#include "rules/support/operators.h"

namespace tqlint::calib_shape_rule {
namespace {

constexpr std::string_view mismatch_failure = "Cannot set tensor: Dimension mismatch";
constexpr int open = -1;

/// The likely mistake, and the line that fixes it.
struct Mistake {
  std::string cause;
  std::string remedy;
  std::string code;
};

/// The shape of one sample without the batch axis, with `open` for each open dimension.
Shape sample_shape(const Tensor& input) {
  const Shape shape = shape_with(input, open);
  return shape.size() > 1 ? Shape(shape.begin() + 1, shape.end()) : shape;
}

bool fits(std::span<const int> given, std::span<const int> wanted) {
  return std::ranges::equal(given, wanted, [](int size, int want) { return want == open || size == want; });
}

/// Axes in another order. `stored` has the sample axis, and `order` is how to transpose it.
std::optional<Mistake> transposed(const Shape& stored, const Shape& wanted) {
  constexpr size_t highest_rank = 6;
  if (stored.size() != wanted.size() + 1 || stored.size() > highest_rank ||
      fits(std::span(stored).subspan(1), wanted)) {
    return std::nullopt;
  }
  const auto works = [&](const std::vector<int>& order) {
    Shape moved;
    for (const int axis : std::span(order).subspan(1)) {
      moved.push_back(stored[axis]);
    }
    return fits(moved, wanted);
  };
  const auto mistake = [](std::string cause, const std::vector<int>& order) {
    return Mistake{std::move(cause), "Transpose the samples",
                   fmt::format("x = x.transpose({})", fmt::join(order, ", "))};
  };
  if (stored.size() == 4 && works({0, 2, 3, 1})) {
    return mistake("the data is channels first, and the model channels last", {0, 2, 3, 1});
  }
  if (stored.size() == 4 && works({0, 3, 1, 2})) {
    return mistake("the data is channels last, and the model channels first", {0, 3, 1, 2});
  }
  std::vector<int> order(stored.size());
  std::iota(order.begin(), order.end(), 0);
  while (std::ranges::next_permutation(order).found) {
    if (works(order)) {
      return mistake(
          order.front() == 0 ? "the data's axes are swapped" : "the samples do not lie along the first axis",
          order);
    }
  }
  return std::nullopt;
}

/// The right values in the wrong number of axes.
std::optional<Mistake> regrouped(const Shape& stored, const Shape& wanted) {
  if (stored.empty() || wanted.empty() || std::ranges::count(wanted, open) > 0 ||
      element_count(wanted) == 0) {
    return std::nullopt;
  }
  const std::string reshape = fmt::format("x = x.reshape(-1, {})", fmt::join(wanted, ", "));
  const std::span<const int> row = std::span(stored).subspan(1);
  if (fits(row, std::span(wanted).subspan(1)) && stored.front() % wanted.front() == 0) {
    return Mistake{"the data has no batch axis, as if its samples had been joined end to end",
                   "Collect samples with np.stack in place of np.concatenate, or cut them apart", reshape};
  }
  if (element_count(row) == element_count(wanted)) {
    return Mistake{"each sample has the right number of values, but another shape",
                   "If the values are in the model's order, reshape them", reshape};
  }
  return std::nullopt;
}

/// An image with other channels or of another size.
std::optional<Mistake> other_image(const Shape& stored, const Shape& wanted) {
  if (wanted.size() != 3 || (wanted[2] != 1 && wanted[2] != 3) || stored.size() < 3 || stored.size() > 4) {
    return std::nullopt;
  }
  const int channels = stored.size() == 4 ? stored[3] : 1;
  if (!fits(std::span(stored).subspan(1, 2), std::span(wanted).first(2))) {
    const Mistake resized{
        "the images are of another size", "Resize them as the application will",
        fmt::format("x = tf.image.resize(x, ({}, {}))", wanted[0] == open ? stored[1] : wanted[0],
                    wanted[1] == open ? stored[2] : wanted[1])};
    return channels == wanted[2] ? std::optional(resized) : std::nullopt;
  }
  if (channels == 4 && wanted[2] == 3) {
    return Mistake{"the images have an alpha channel", "Drop it", "x = x[..., :3]"};
  }
  if (channels == 1) {
    return Mistake{"the images are grey, and the model takes colour", "Repeat the channel",
                   fmt::format("x = np.repeat(x{}, 3, axis=-1)", stored.size() == 3 ? "[..., None]" : "")};
  }
  if (channels == 3) {
    return Mistake{"the images are in colour, and the model takes grey", "Convert them as in training",
                   "x = tf.image.rgb_to_grayscale(x)"};
  }
  return std::nullopt;
}

std::optional<Mistake> likely_mistake(Shape stored, const Shape& wanted) {
  const bool has_batch_axis = stored.size() == wanted.size() + 2 && stored[1] == 1;
  if (has_batch_axis) {
    stored.erase(stored.begin() + 1);
  }
  for (const auto guess : {transposed, regrouped, other_image}) {
    if (std::optional<Mistake> mistake = guess(stored, wanted)) {
      if (has_batch_axis) {
        mistake->code = "x = x[:, 0]\n  " + mistake->code;
      }
      return mistake;
    }
  }
  return std::nullopt;
}

Finding finding_for(const Model& model, const Feed& feed) {
  const Tensor& input = model.tensor(feed.port.tensor);
  const std::optional<Mistake> mistake = likely_mistake(feed.stored_shape, sample_shape(input));
  Finding finding{
      .message = fmt::format("input {} takes {}, but {} has shape {}", in_quotes(feed.port.name),
                             shape_text(input), source_text(feed), to_string(feed.stored_shape)),
      .help =
          "Save the samples along the first axis, each shaped as the input is, with or without its batch "
          "axis. Check that this is the data for this model.",
      .explains = {std::string(mismatch_failure)},
      .location = {.tensor = feed.port.tensor, .file = feed.file},
  };
  if (mistake) {
    finding.detail += ": " + mistake->cause;
    finding.help = fmt::format("{}:\n  {}", mistake->remedy, mistake->code);
  } else if (!feed.columns.empty()) {
    finding.help = fmt::format(
        "The table has the columns {}. Choose the model's inputs with --columns, and see --label and "
        "--window.",
        printable(listed_briefly(feed.columns)));
  }
  return finding;
}

std::vector<Finding> check(const Sampled& stage) {
  std::vector<Finding> findings;
  for (const GivenSamples& given : given_samples(stage)) {
    const bool are_swapped = !fitting_order(stage.model, given.samples.data->feeds()).empty();
    for (const Feed& feed : given.samples.data->feeds()) {
      const bool is_empty = !feed.stored_shape.empty() && feed.stored_shape.front() == 0;
      if (!feed.file.empty() && !feed.fed_shape && !is_empty) {
        findings.push_back(finding_for(stage.model, feed));
        if (are_swapped) {
          findings.back().superseded_by = anywhere({"input-order"});
        }
      }
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "calib-shape",
      .summary = "Samples have the wrong shape",
      .page = {.detects =
                   "Data whose samples do not fit the input, with the likely mistake: channels first or "
                   "last, swapped axes, no batch axis, flattened samples, or images with other "
                   "channels or of another size.",
               .hurts =
                   "TensorFlow's calibrator resizes the model to the first sample, so its error names "
                   "some inner operator. If every operator happens to take the wrong shape, it says "
                   "nothing and calibrates on scrambled data. In an application, the array or buffer "
                   "must likewise have the input's shape, batch axis included. An input can be resized "
                   "only if no layer has its size built in, as a RESHAPE or a dense layer does. If the model "
                   "fails with no samples and no resizing, the fault is in the file: see `invalid-shape`.",
               .example = "Images of shape `[64,3,12,12]` for an input of `[1,12,12,3]`.",
               .remedy = "Transpose, reshape or resize the data exactly as the application will. `--fix` "
                         "transposes images between channels first and channels last."},
      .messages = {mismatch_failure, "Cannot set tensor: Dimension count mismatch",
                   "Cannot set tensor: Size mismatch", "input->dims->size != 4 (3 != 4)",
                   "NumDimensions(<name>) != 4 (3 != 4)",
                   "ResizeInputTensorStrict only allows mutating unknown dimensions",
                   "Cannot copy to a TensorFlowLite tensor <name> bytes from a Java Buffer",
                   "Cannot copy to a TensorFlowLite tensor <name> shape <shape> from a Java object",
                   "Cannot convert between a TensorFlowLite buffer with 1072812 bytes and a Buffer",
                   "numpy array had 100 bytes but expected 200 bytes.",
                   "The size of byte buffer and the shape do not match.",
                   "Provided data count 100 must match the required count 200.",
                   "input_data_size == TfLiteTensorByteSize", "XNNPack delegate failed to reshape runtime",
                   "The shape of a RGB|grayscale image should be (h, w",
                   "The size of the array to be loaded does not match the specified shape."},
      .general_messages = {"Failed to resize <name> input ... tflite|lite|interpreter|tensor",
                           "Bad state: failed precondition ... tflite",
                           "op_context->perm->dims->data[0] != dims",
                           "num_input_elements != num_output_elements",
                           "input->dims->data[3] != filter->dims->data[3]",
                           "input_channel % filter_input_channel != 0",
                           "Given shapes, <shapes> are not broadcastable.", "Not an even split",
                           "t->dims->data[d] != t0->dims->data[d]",
                           "ArrayIndexOutOfBoundsException ... TflitePlugin.feedInputTensor"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::calib_shape_rule
