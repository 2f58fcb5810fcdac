#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "model/entry.h"
#include "rules/support/operators.h"

namespace tqlint::output_order_rule {
namespace {

/// The position that TensorFlow gave an output, as in "Identity_2" or "StatefulPartitionedCall:2".
std::optional<size_t> number_in(std::string_view name) {
  if (name == "Identity") {
    return 0;
  }
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const std::string_view stem = name.substr(0, digits);
  const bool is_numbered =
      stem == "Identity_" || (stem.ends_with(':') && stem.find("PartitionedCall") != std::string_view::npos);
  size_t number = 0;
  const std::string_view tail = name.substr(digits);
  if (!is_numbered || std::from_chars(tail.data(), tail.data() + tail.size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

/// Each output's number. Empty unless every output has one of its own.
std::vector<size_t> numbers_of(const Model& model, const Entry& entry) {
  std::vector<size_t> numbers;
  for (const Port& output : entry.outputs) {
    const std::optional<size_t> number = number_in(model.tensor(output.tensor).name);
    if (!number || std::ranges::count(numbers, *number) > 0) {
      return {};
    }
    numbers.push_back(*number);
  }
  return numbers;
}

/// Two outputs of one shape and type, the first of which stands where the second is expected.
std::optional<std::pair<size_t, size_t>> confusable(const Model& model, const Entry& entry,
                                                    const std::vector<size_t>& numbers) {
  std::vector<size_t> expected = numbers;
  std::ranges::sort(expected);
  for (size_t index = 0; index < numbers.size(); ++index) {
    const size_t other = std::ranges::find(numbers, expected[index]) - numbers.begin();
    const Tensor& here = model.tensor(entry.outputs[index].tensor);
    const Tensor& meant = model.tensor(entry.outputs[other].tensor);
    if (other != index && here.shape == meant.shape && here.type == meant.type) {
      return std::pair(index, other);
    }
  }
  return std::nullopt;
}

std::string table_of(const Model& model, const Entry& entry) {
  std::string table;
  for (size_t index = 0; index < entry.outputs.size(); ++index) {
    const Port& output = entry.outputs[index];
    const Tensor& tensor = model.tensor(output.tensor);
    table += fmt::format("\n  {}: {} {}", index, in_quotes(output.name), shape_text(tensor));
    table += output.name == tensor.name ? "" : ", tensor " + in_quotes(tensor.name);
  }
  return table;
}

Finding finding_for(const Model& model, const Entry& entry, const std::vector<size_t>& numbers) {
  std::vector<std::string> order;
  order.reserve(numbers.size());
  for (const size_t number : numbers) {
    order.push_back(std::to_string(number));
  }
  Finding finding{
      .severity = Severity::note,
      .message = "the converter reordered the outputs",
      .detail = ": their original positions are " + listed_briefly(order) + ", in that order",
      .help = "Read the outputs by name. By index they are as follows, and tqlint keeps this order:" +
              table_of(model, entry),
      .location = {.tensor = entry.outputs.front().tensor},
  };
  if (const auto pair = confusable(model, entry, numbers)) {
    finding.severity = Severity::warning;
    finding.detail +=
        fmt::format(". {} and {} have the same shape, so mixing them up raises no error",
                    in_quotes(entry.outputs[pair->first].name), in_quotes(entry.outputs[pair->second].name));
  }
  return finding;
}

std::vector<Finding> check(const Imported& stage) {
  std::vector<Finding> findings;
  for (const Entry& entry : entries_of(stage.model)) {
    if (const std::vector<size_t> numbers = numbers_of(stage.model, entry);
        !std::ranges::is_sorted(numbers)) {
      findings.push_back(finding_for(stage.model, entry, numbers));
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "output-order",
      .summary = "The outputs are not in the order of the source model",
      .page = {.detects = "Outputs that the file lists in another order than TensorFlow numbered them, as "
                          "`Identity_1` before `Identity`. It is a note, or a warning if an output stands in "
                          "the place of one with the same shape and type.",
               .hurts = "The converter does not promise any order, and may choose differently for the float "
                        "and the quantized file. Code that reads by index then swaps two heads, with no "
                        "error. From TensorFlow 2.6 a detector gives scores, boxes, count and classes, where "
                        "applications expect boxes, classes, scores and count.",
               .example = "A Keras model with an age head and a score head, each `Dense(1)`.",
               .remedy =
                   "Read outputs by their signature names. Where only indices exist, as on TFLite Micro, "
                   "use the table in the finding. tqlint never changes the order."},
      .messages = {"Output tensor at index 0 is expected to have 3 dimensions, found 2.",
                   ("Cannot copy from a TensorFlowLite tensor (StatefulPartitionedCall:1) with shape [1, 10] "
                    "to a Java object with shape [1, 10, 4]. ... another of a detector's outputs"),
                   "Expected <name> tensor with dimensions <shape> at index 0, found ... Detector|detection",
                   "object of type 'numpy.float32' has no len() ... tflite|detection|scores",
                   "only size|length-1 arrays can be converted to Python scalars ... pycoral|tflite"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::output_order_rule
