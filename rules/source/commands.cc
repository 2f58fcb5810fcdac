#include "rules/source/commands.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/shell.h"

namespace tqlint {
namespace {

constexpr std::string_view write_model = R"(  open("model.tflite", "wb").write(converter.convert()))";

std::string for_python(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') {
      literal += '\\';
    }
    literal += letter == '\n' ? 'n' : letter;
  }
  return literal + "\"";
}

std::vector<std::string> names_of(const std::vector<SourcePort>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &SourcePort::name);
  return names;
}

std::string python_list(const std::vector<SourcePort>& ports) {
  std::vector<std::string> names = names_of(ports);
  std::ranges::transform(names, names.begin(), for_python);
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string fixed_shape(const SourceShape& shape) {
  if (!shape) {
    return "SHAPE";
  }
  std::vector<std::string> sizes;
  for (const int64_t size : *shape) {
    const std::string_view open = sizes.empty() ? "1" : "SIZE";
    sizes.push_back(size >= 0 ? std::to_string(size) : std::string(open));
  }
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

const SourceSignature& main_signature(const SourceGraph& graph) {
  const auto found = std::ranges::find(graph.signatures, "serving_default", &SourceSignature::key);
  return found == graph.signatures.end() ? graph.signatures.front() : *found;
}

std::string frozen_converter(const SourceGraph& graph) {
  const SourceSignature& signature = main_signature(graph);
  std::vector<std::string> shapes;
  shapes.reserve(signature.inputs.size());
  for (const SourcePort& input : signature.inputs) {
    shapes.push_back(for_python(input.name) + ": " + fixed_shape(input.shape));
  }
  return fmt::format(
      "  converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(\n      {}, {}, {}, {{{}}})\n",
      for_python(graph.path), python_list(signature.inputs), python_list(signature.outputs),
      fmt::join(shapes, ", "));
}

std::string fixed_size_converter(const SourceGraph& graph) {
  const SourceSignature& signature = main_signature(graph);
  std::vector<std::string> specs;
  specs.reserve(signature.inputs.size());
  for (const SourcePort& input : signature.inputs) {
    const std::string_view type = name_of(input.type);
    specs.push_back(
        fmt::format("{}: tf.TensorSpec({}, {})", for_python(input.name), fixed_shape(input.shape),
                    type.empty() ? std::to_string(static_cast<int>(input.type)) : for_python(type)));
  }
  return fmt::format(
      "  model = tf.saved_model.load({})\n"
      "  inputs = {{{}}}\n"
      "  fixed = tf.function(model.signatures[{}]).get_concrete_function(**inputs)\n"
      "  converter = tf.lite.TFLiteConverter.from_concrete_functions([fixed], model)\n",
      for_python(graph.path), fmt::join(specs, ", "), for_python(signature.key));
}

}  // namespace

std::string convert_command(const SourceGraph& graph) {
  if (graph.is_saved_model) {
    const std::string& key = main_signature(graph).key;
    return fmt::format("tflite_convert --saved_model_dir={}{} --output_file=model.tflite",
                       for_shell(graph.path),
                       key == "serving_default" ? "" : " --saved_model_signature_key=" + for_shell(key));
  }
  const auto joined = [](const std::vector<SourcePort>& ports) {
    return for_shell(fmt::format("{}", fmt::join(names_of(ports), ",")));
  };
  return fmt::format(
      "tflite_convert --enable_v1_converter --graph_def_file={} --input_arrays={} --output_arrays={} "
      "--output_file=model.tflite",
      for_shell(graph.path), joined(main_signature(graph).inputs), joined(main_signature(graph).outputs));
}

std::string convert_with_fixed_sizes(const SourceGraph& graph) {
  return (graph.is_saved_model ? fixed_size_converter(graph) : frozen_converter(graph)) +
         std::string(write_model);
}

std::string convert_with_single_batch_lists(const SourceGraph& graph) {
  const std::string converter =
      graph.is_saved_model ? fmt::format("  converter = tf.lite.TFLiteConverter.from_saved_model({})\n",
                                         for_python(graph.path))
                           : frozen_converter(graph);
  return converter + "  converter._experimental_default_to_single_batch_in_tensor_list_ops = True\n" +
         std::string(write_model);
}

}  // namespace tqlint
