#include "board/c_array.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/c_string.h"
#include "board/c_text.h"
#include "dataset/class_names.h"
#include "measure/reals.h"
#include "model/read.h"
#include "target/micro/kernel_arenas.h"

namespace tqlint {
namespace {

/// TFLite Micro reads weights in place, and the format aligns them to this within the file.
constexpr int alignment = 16;

template <class T, class Spell>
std::string initializer_of(const std::vector<T>& items, Spell spell) {
  std::vector<std::string> spelled(items.size());
  std::ranges::transform(items, spelled.begin(), spell);
  return fmt::format("{{{}}}", fmt::join(spelled, ", "));
}

std::string port_macros(const std::string& name, const LabelledPort& labelled, const Tensor& tensor) {
  std::string text = fmt::format("\n#define {}_NAME {}\n", name, c_string(labelled.port.name));
  text += fmt::format("#define {}_INDEX {}\n", name, labelled.position);
  if (const std::string_view type = c_type_of(tensor.type); !type.empty()) {
    text += fmt::format("#define {}_TYPE {}\n", name, type);
  }
  text += fmt::format("#define {}_RANK {}\n", name, tensor.shape.size());
  if (!tensor.shape.empty()) {
    text += fmt::format("#define {}_SHAPE {{{}}}\n", name, fmt::join(tensor.shape, ", "));
  }
  if (const std::optional<size_t> count = checked_element_count(tensor.shape)) {
    text += fmt::format("#define {}_ELEMENTS {}\n", name, *count);
  }
  if (tensor.is_quantized() && is_real_valued(tensor)) {
    const std::vector<int64_t>& zero_points = tensor.quantization.zero_points;
    text += fmt::format("#define {}_SCALE {}\n", name, c_float(tensor.quantization.scales.front()));
    text += fmt::format("#define {}_ZERO_POINT ({})\n", name, zero_points.empty() ? 0 : zero_points.front());
  }
  return text;
}

std::string scaling_macros(const std::string& name, const MovedScaling& scaling) {
  const auto& [mean, deviation, features] = scaling.constants;
  const auto floats = [](const std::vector<double>& values) {
    return initializer_of(std::vector<float>(values.begin(), values.end()), c_float);
  };
  std::string text =
      scaling.side == Side::inputs
          ? "/* First normalize each feature, along the last axis: x = (x - MEAN[i]) / DEVIATION[i]. */\n"
          : "/* Then restore each feature, along the last axis: y = y * DEVIATION[i] + MEAN[i]. */\n";
  text += fmt::format("#define {}_FEATURES {}\n", name, mean.size());
  if (!features.empty()) {
    text += fmt::format("#define {}_FEATURE_NAMES {}\n", name, initializer_of(features, c_string));
  }
  text += fmt::format("#define {}_MEAN {}\n", name, floats(mean));
  text += fmt::format("#define {}_DEVIATION {}\n", name, floats(deviation));
  return text;
}

std::string interface_macros(const std::string& prefix, const Model& model, const EmbeddedModel& embedded) {
  std::string text;
  for (const Side side : {Side::inputs, Side::outputs}) {
    for (const LabelledPort& labelled : labelled_ports(model, side)) {
      const std::string name = prefix + "_" + uppercase(labelled.label);
      text += port_macros(name, labelled, model.tensor(labelled.port.tensor));
      for (const MovedScaling& scaling : embedded.scalings) {
        if (scaling.side == side && scaling.port == labelled.port.name) {
          text += scaling_macros(name, scaling);
        }
      }
      for (const auto& [subgraph, position, names] : embedded.classes) {
        if (side == Side::outputs && subgraph == labelled.port.tensor.subgraph &&
            position == labelled.position) {
          text += fmt::format("#define {}_CLASSES {}\n", name, names.size());
          text += fmt::format("#define {}_CLASS_NAMES {}\n", name, initializer_of(names, c_string));
        }
      }
    }
  }
  return text;
}

std::string arena_macros(const std::string& prefix, const Model& model, size_t reference_bytes) {
  std::string text = fmt::format(
      "\n/* ARENA_BYTES has room for the scratch buffers of CMSIS-NN or ESP-NN. Align the arena to 16. */\n"
      "#define {}_REFERENCE_ARENA_BYTES {}\n",
      prefix, reference_bytes);
  std::string_view directive = "if";
  size_t most = 0;
  for (const KernelArena& arena : kernel_arenas(model, reference_bytes)) {
    most = std::max(most, arena.bytes);
    if (!arena.condition.empty()) {
      text +=
          fmt::format("#{} {}\n#define {}_ARENA_BYTES {}\n", directive, arena.condition, prefix, arena.bytes);
      directive = "elif";
    }
  }
  return text + fmt::format("#else\n#define {}_ARENA_BYTES {}\n#endif\n", prefix, most);
}

std::string micro_macros(const std::string& prefix, const Fit& fit) {
  std::string text = fit.arena ? arena_macros(prefix, fit.model, fit.arena->bytes) : "";
  if (!fit.resolver.empty()) {
    text += fmt::format(
        "\n/* Declares `resolver`, which must outlive the interpreter, and fills it. */\n"
        "#define {}_RESOLVER \\\n  {}\n",
        prefix, fmt::join(fit.resolver, " \\\n  "));
  }
  return text;
}

std::string array_definition(const std::string& declarator, std::span<const std::byte> bytes) {
  constexpr size_t per_line = 16;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = fmt::format(
      "#if defined(__cplusplus)\nalignas({0})\n#elif defined(__GNUC__)\n__attribute__((aligned({0})))\n"
      "#else\n_Alignas({0})\n#endif\n{1} = {{",
      alignment, declarator);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = std::to_integer<size_t>(bytes[i]);
    text += i % per_line == 0 ? "\n  0x" : " 0x";
    text += {digits[byte / 16], digits[byte % 16], ','};
  }
  return text + "\n};\n";
}

std::vector<std::string> names_for(const Model& model, const Entry& entry, size_t output,
                                   std::span<const Samples> data, const std::vector<std::string>& given) {
  for (const Samples& samples : data) {
    const Classes* classes = samples.data->classes();
    if (samples.entry.subgraph == entry.subgraph && samples.data->labelled_output() == output &&
        classes != nullptr && !classes->names.empty()) {
      return classes->names;
    }
  }
  return output_scoring(given.size(), model, entry) == output
             ? given
             : declared_class_names(model, entry.outputs[output].tensor);
}

}  // namespace

bool is_c_array(const std::string& path) {
  return c_file_of(path) != CFile::none;
}

std::string c_array_of(const EmbeddedModel& embedded, const std::string& path) {
  const std::string array = c_prefix_of(path) + "_tflite";
  const std::string prefix = uppercase(c_prefix_of(path));
  const std::string declarator = fmt::format("const unsigned char {}[{}_TFLITE_BYTES]", array, prefix);

  std::string text = fmt::format(
      "/* A .tflite model, written by tqlint. Where an input or output has a SCALE:\n"
      " *   stored = round(real / SCALE) + ZERO_POINT, clamped to its TYPE\n"
      " *   real = (stored - ZERO_POINT) * SCALE\n"
      " */\n"
      "#ifndef {0}_TFLITE_INCLUDED\n#define {0}_TFLITE_INCLUDED\n\n#include <stdint.h>\n\n"
      "#define {0}_TFLITE_BYTES {1}\n",
      prefix, embedded.file.size());
  text += interface_macros(prefix, read_model(embedded.file, path), embedded);
  if (embedded.fit != nullptr) {
    text += micro_macros(prefix, *embedded.fit);
  }

  if (c_file_of(path) == CFile::header) {
    text += "\n" + array_definition("static " + declarator, embedded.file.view());
  } else {
    text += fmt::format(
        "\n#ifdef __cplusplus\nextern \"C\" {0};\n#else\nextern {0};\n#endif\n\n"
        "/* Other files may define this and include this file, for all that stands above. */\n"
        "#ifndef {1}_DECLARATIONS_ONLY\n",
        declarator, prefix);
    text += array_definition(declarator, embedded.file.view()) + "#endif\n";
  }
  return text + "\n#endif\n";
}

std::vector<ClassNames> class_names(const Model& model, std::span<const Samples> data,
                                    const std::vector<std::string>& given) {
  std::vector<ClassNames> all;
  for (const Entry& entry : entries_of(model)) {
    const std::vector<int>& tensors = model.subgraphs[entry.subgraph].outputs;
    for (size_t output = 0; output < entry.outputs.size(); ++output) {
      if (std::vector<std::string> names = names_for(model, entry, output, data, given); !names.empty()) {
        const size_t position =
            std::ranges::find(tensors, entry.outputs[output].tensor.index) - tensors.begin();
        all.push_back({entry.subgraph, position, std::move(names)});
      }
    }
  }
  return all;
}

}  // namespace tqlint
