#include "measure/output_formats.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "measure/candidates.h"
#include "measure/embeddings.h"
#include "model/links.h"
#include "ops/table.h"

namespace tqlint {
namespace {

/// Fewer rows than these are the steps of a sequence or the like.
constexpr int fewest_anchors = 64;

/// Narrower vectors are directions, quaternions or points, and wider ones are signals.
constexpr size_t narrowest_embedding = 16;
constexpr size_t widest_embedding = 8192;

/// Whether what it gives means what its input does. The parts of a split seldom do.
bool keeps_meaning(const Operator& op) {
  return (only_moves(op) && op.outputs.size() == 1) || is_a(op, {Category::resize, Category::conversion}) ||
         op.code == OpCode::FAKE_QUANT || op.code == OpCode::CAST;
}

/// The operators that compute a tensor's values, seen through those that only move or join them.
struct Sources {
  std::set<OpCode> codes;
  bool is_joined = false;
  bool is_raw = false;  ///< One of them is a convolution.
  bool has_product = false;

  bool has(OpCode code) const { return codes.contains(code); }
  bool is_only(OpCode code) const { return has(code) && codes.size() == 1; }
  bool is_softmax() const { return is_only(OpCode::SOFTMAX) || is_only(OpCode::LOG_SOFTMAX); }
  bool is_linear() const { return !is_joined && has_product && codes.size() == 1; }
};

Sources sources_of(const Model& model, Place tensor) {
  const Subgraph& graph = model.subgraphs[tensor.subgraph];
  const Links links = links_of(graph);
  Sources sources;
  std::set<int> seen;
  for (std::vector pending{tensor.index}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    if (next == absent || links.producer[next] == absent || !seen.insert(next).second) {
      continue;
    }
    const Operator& op = graph.operators[links.producer[next]];
    if (op.code == OpCode::CONCATENATION) {
      sources.is_joined = true;
      pending.insert(pending.end(), op.inputs.begin(), op.inputs.end());
    } else if (keeps_meaning(op)) {
      pending.push_back(op.input(0));
    } else {
      sources.codes.insert(op.code);
      sources.is_raw |= is_a(op, Category::convolution);
      sources.has_product |= is_a(op, {Category::product, Category::convolution});
    }
  }
  return sources;
}

/// What is known of one output.
struct Output {
  Port port;
  Shape shape;
  Sources sources;
  bool is_float = false;
  Candidates candidates;
  std::optional<OutputKind> given;

  bool may_be_detection() const { return given.value_or(OutputKind::detection) == OutputKind::detection; }
  bool has_anchors() const {
    return may_be_detection() && is_float && shape.size() == 3 &&
           (given || (sources.is_joined && std::max(shape[1], shape[2]) >= fewest_anchors));
  }
};

std::optional<BoxLayout> selected_layout(std::span<const Output> outputs) {
  BoxLayout layout;
  bool has_boxes = false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    if (!output.candidates.boxes.empty() && output.may_be_detection()) {
      layout.outputs.push_back(i);
      // A top-k may as well choose key points or passages.
      has_boxes = has_boxes || output.candidates.are_suppressed || output.given ||
                  (output.is_float && output.shape.size() > 1 && output.shape.back() >= 4 &&
                   output.shape.back() <= 7);
    }
  }
  return has_boxes ? std::optional(layout) : std::nullopt;
}

std::optional<BoxLayout> yolo_layout(std::span<const Output> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    const bool mixes_scores = output.sources.has(OpCode::LOGISTIC) && output.sources.codes.size() > 1;
    if (output.has_anchors() && std::min(output.shape[1], output.shape[2]) >= 5 &&
        (mixes_scores || output.given)) {
      using enum BoxLayout::Coding;
      return BoxLayout{.form = BoxLayout::Form::yolo,
                       .coding = output.sources.is_raw ? logarithmic : decoded,
                       .outputs = {i},
                       .anchors_last = output.shape[2] > output.shape[1]};
    }
  }
  return std::nullopt;
}

/// MediaPipe's detectors have one class, and key points after each box.
bool are_boxes_and_scores(const Output& boxes, const Output& scores) {
  if (!boxes.has_anchors() || !scores.has_anchors() || boxes.shape[1] != scores.shape[1] ||
      boxes.sources.has(OpCode::LOGISTIC) || boxes.sources.is_softmax()) {
    return false;
  }
  return boxes.shape[2] == 4 || (boxes.shape[2] > 4 && scores.shape[2] == 1);
}

std::optional<BoxLayout> ssd_layout(std::span<const Output> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (size_t j = 0; j < outputs.size(); ++j) {
      if (i == j || !are_boxes_and_scores(outputs[i], outputs[j])) {
        continue;
      }
      using enum BoxLayout::Coding;
      const Sources& scores = outputs[j].sources;
      const BoxLayout::Coding raw = outputs[i].shape[2] == 4 ? ssd : offsets;
      return BoxLayout{.form = BoxLayout::Form::ssd,
                       .coding = outputs[i].sources.is_raw ? raw : decoded,
                       .outputs = {i, j},
                       .has_logits = scores.is_raw,
                       .has_background = scores.is_softmax()};
    }
  }
  return std::nullopt;
}

std::optional<BoxLayout> layout_of(std::span<const Output> outputs) {
  for (const auto find : {selected_layout, ssd_layout, yolo_layout}) {
    if (std::optional<BoxLayout> layout = find(outputs)) {
      return layout;
    }
  }
  return std::nullopt;
}

bool is_channels_first(const Shape& shape) {
  return shape.size() == 4 && shape[1] < shape[3] && shape[1] < shape[2];
}

/// Without its batch and its channels.
Shape plane_of(const Shape& shape) {
  return is_channels_first(shape) ? Shape{shape[2], shape[3]} : Shape{shape[1], shape[2]};
}

/// A decision, one sigmoid or a softmax for each pixel, or as many logits for each pixel of the input as no
/// image has.
bool looks_like_mask(const Model& model, const Entry& entry, const Output& output) {
  if (!output.is_float) {
    const auto decides = [](OpCode code) {
      return code == OpCode::ARG_MAX || is_a({.code = code}, Category::comparison);
    };
    const std::set<OpCode>& codes = output.sources.codes;
    return output.shape.size() >= 3 && codes.size() == 1 && decides(*codes.begin());
  }
  if (output.shape.size() != 4 || std::ranges::min(plane_of(output.shape)) < 2) {
    return false;
  }
  const int channels = output.shape[is_channels_first(output.shape) ? 1 : 3];
  const bool covers_input = std::ranges::any_of(entry.inputs, [&](const Port& input) {
    const Shape& shape = model.tensor(input.tensor).shape;
    return shape.size() == 4 && plane_of(shape) == plane_of(output.shape);
  });
  return output.sources.is_softmax() || (channels == 1 && output.sources.is_only(OpCode::LOGISTIC)) ||
         (covers_input && channels > 4);
}

/// One row, or one for each step of a sequence, as opposed to an image.
bool holds_rows(const Output& output) {
  const auto wide_axes = std::ranges::count_if(output.shape, [](int size) { return size > 1; });
  return output.is_float && wide_axes > 0 && (output.shape.size() <= 3 || wide_axes == 1);
}

/// A language model gives a logit for each row of the table in which it looks its words up.
bool scores_vocabulary(const Subgraph& graph, const Output& output) {
  const auto is_its_table = [&](const Operator& op) {
    const int table = op.input(table_input_of(op));
    return table != absent && graph.tensors[table].is_constant() && graph.tensors[table].shape.size() == 2 &&
           graph.tensors[table].shape.front() == output.shape.back();
  };
  return holds_rows(output) && output.sources.is_linear() && row_width(output.shape) >= narrowest_embedding &&
         std::ranges::any_of(graph.operators, is_its_table);
}

/// Features that were pooled or normalized after the last layer with weights. A regressor ends in such a
/// layer.
bool looks_like_embedding(const Subgraph& graph, const Output& output) {
  const size_t width = row_width(output.shape);
  if (!holds_rows(output) || width < narrowest_embedding || width > widest_embedding) {
    return false;
  }
  std::set<int> learned;
  std::set<int> pooled;
  for (const Operator& op : graph.operators) {
    const auto reads = [&](const std::set<int>& tensors) {
      return std::ranges::any_of(op.inputs, [&](int input) { return tensors.contains(input); });
    };
    const bool has_weights = is_a(op, {Category::product, Category::convolution});
    const bool pools = is_a(op, {Category::pooling, Category::sum}) || op.code == OpCode::L2_NORMALIZATION;
    const bool passes_on = keeps_meaning(op) || is_a(op, {Category::arithmetic, Category::elementwise}) ||
                           op.code == OpCode::GATHER;
    // A sigmoid or a softmax, even one that is spelled out, gives scores.
    const bool gives_scores = op.code == OpCode::LOGISTIC || op.code == OpCode::EXP || op.code == OpCode::LOG;
    if ((pools && reads(learned)) || (passes_on && !gives_scores && reads(pooled))) {
      pooled.insert(op.outputs.begin(), op.outputs.end());
    }
    if (has_weights || (reads(learned) && !gives_scores)) {
      learned.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  return pooled.contains(output.port.tensor.index);
}

OutputKind inferred_kind(const Model& model, const Entry& entry, const Output& output, bool is_labelled) {
  if (looks_like_mask(model, entry, output)) {
    return OutputKind::mask;
  }
  if (!output.is_float) {
    return OutputKind::classes;
  }
  if (std::ranges::all_of(output.shape, [](int size) { return size == 1; }) && !output.sources.is_softmax()) {
    return is_labelled || output.sources.is_only(OpCode::LOGISTIC) ? OutputKind::binary
                                                                   : OutputKind::regression;
  }
  const Subgraph& graph = model.subgraphs[entry.subgraph];
  if (is_labelled || output.sources.is_softmax() || scores_vocabulary(graph, output)) {
    return OutputKind::classes;
  }
  return looks_like_embedding(graph, output) ? OutputKind::embedding : OutputKind::regression;
}

void check_given_kind(const Output& output, bool has_boxes) {
  const auto refuse = [&](std::string_view why) {
    fail("--output-kind: output '{}' has the shape {}, {}", printable(output.port.name),
         to_string(output.shape), why);
  };
  if (output.given == OutputKind::detection && !has_boxes) {
    refuse(
        "which is neither YOLO's layout (a box and scores for each anchor) nor SSD's (boxes and scores "
        "apart)");
  }
  if (output.given == OutputKind::embedding && row_width(output.shape) == 1) {
    refuse("so it has no direction to compare; use regression");
  }
  if (output.given == OutputKind::classes && output.is_float && checked_element_count(output.shape) == 1) {
    refuse("so its largest element is always the same; use binary");
  }
}

}  // namespace

OutputFormats output_formats_of(const Model& model, const Entry& entry,
                                std::span<const std::optional<OutputKind>> given,
                                std::optional<size_t> labelled) {
  std::vector<Output> outputs;
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    const Port& port = entry.outputs[i];
    outputs.push_back({.port = port,
                       .shape = model.tensor(port.tensor).shape,
                       .sources = sources_of(model, port.tensor),
                       .is_float = model.tensor(port.tensor).type == TensorType::FLOAT32,
                       .candidates = candidates_behind(model, port.tensor),
                       .given = i < given.size() ? given[i] : std::nullopt});
  }
  OutputFormats formats{.boxes = layout_of(outputs)};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    const bool has_boxes = formats.boxes && std::ranges::count(formats.boxes->outputs, i) > 0;
    check_given_kind(output, has_boxes);
    const OutputKind kind =
        has_boxes ? OutputKind::detection : inferred_kind(model, entry, output, labelled == i);
    const bool is_probability =
        output.sources.is_only(OpCode::LOGISTIC) || output.sources.is_only(OpCode::SOFTMAX);
    formats.outputs.push_back({.kind = output.given.value_or(kind),
                               .threshold = is_probability ? 0.5F : 0,
                               .channels_first = is_channels_first(output.shape),
                               .is_chosen = !output.candidates.empty(),
                               .may_be_logits = !output.given && kind == OutputKind::regression &&
                                                holds_rows(output) && output.sources.is_linear()});
  }
  return formats;
}

bool gives_probabilities(const Model& model, Place output) {
  const Sources sources = sources_of(model, output);
  return sources.is_softmax() && !sources.is_joined;
}

}  // namespace tqlint
