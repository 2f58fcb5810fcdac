#include "board/self_test.h"

#include <algorithm>

#include "base/error.h"
#include "board/c_text.h"
#include "board/spread.h"
#include "dataset/ascii.h"
#include "dataset/npz_writer.h"
#include "measure/reals.h"

namespace tqlint {
namespace {

SelfTestPort port_of(const Model& model, const LabelledPort& labelled, const Rounds& rounds) {
  const Tensor& tensor = model.tensor(labelled.port.tensor);
  if (c_type_of(tensor.type).empty()) {
    fail("a self-test cannot hold '{}', which is {}", labelled.port.name, name_of(tensor.type));
  }
  const Value& first = rounds.front()[labelled.position];
  Shape shape = first.shape;
  shape.insert(shape.begin(), static_cast<int>(rounds.size()));
  SelfTestPort port{labelled.label, make_value(tensor.type, shape)};
  std::byte* end = port.samples.data;
  for (const std::vector<Value>& round : rounds) {
    const Value& value = round[labelled.position];
    if (value.shape != first.shape || value.count() == 0) {
      fail("a self-test cannot hold '{}', which is empty or changes its shape from sample to sample",
           labelled.port.name);
    }
    end = std::ranges::copy(value.bytes(), end).out;
  }
  if (tensor.is_quantized() && is_real_valued(tensor)) {
    port.affine = affine_of(tensor);
  }
  return port;
}

NamedArray array_of(const std::string& name, const Value& value) {
  return {name, {stored_type(value.type), Bytes(value.owner, value.bytes())}, value.shape};
}

NamedArray scalar_of(const std::string& name, double number, TensorType type) {
  return array_of(name, value_of({&number, 1}, type, {}));
}

Bytes as_npz(const SelfTest& test) {
  std::vector<NamedArray> arrays;
  for (const SelfTestPort& port : test) {
    // A label holds no dot, so no port can be named like another's figure.
    arrays.push_back(array_of(port.label, port.samples));
    if (port.affine) {
      arrays.push_back(scalar_of(port.label + ".scale", port.affine->scale, TensorType::FLOAT32));
      arrays.push_back(scalar_of(port.label + ".zero_point", port.affine->zero_point, TensorType::INT32));
    }
    if (port.tolerance) {
      arrays.push_back(scalar_of(port.label + ".tolerance", *port.tolerance, TensorType::FLOAT32));
    }
  }
  return npz_file(arrays);
}

std::string c_number(double number, TensorType type) {
  return type == TensorType::FLOAT32 ? c_float(static_cast<float>(number)) : fmt::format("{:.0f}", number);
}

std::string c_rows(const std::string& name, const Value& samples) {
  const std::vector<double> numbers = numbers_of(samples);
  const size_t length = numbers.size() / samples.shape.front();
  const size_t per_line = samples.type == TensorType::FLOAT32 ? 6 : 16;
  std::string text =
      fmt::format("#define {0}_SAMPLES {1}\nstatic const {2} {3}_data[{0}_SAMPLES][{4}] = {{\n",
                  uppercase(name), samples.shape.front(), c_type_of(samples.type), name, length);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t column = i % length;
    if (column == 0) {
      text += "  {";
    } else {
      text += column % per_line == 0 ? ",\n   " : ", ";
    }
    text += c_number(numbers[i], samples.type);
    text += column + 1 == length ? "},\n" : "";
  }
  return text + "};\n";
}

std::string c_check(const std::string& name, const SelfTestPort& port) {
  const TensorType type = port.samples.type;
  const std::string_view wide = type == TensorType::FLOAT32 ? "float" : "int64_t";
  return fmt::format(
      "#define {0}_TOLERANCE {1}\n"
      "static inline int {2}_matches(int sample, const {3} *found) {{\n"
      "  for (size_t i = 0; i < sizeof {2}_data[0] / sizeof *found; ++i) {{\n"
      "    {4} gap = found[i];\n"
      "    gap -= {2}_data[sample][i];\n"
      "    if (!(gap <= {0}_TOLERANCE && -gap <= {0}_TOLERANCE)) return 0;\n"
      "  }}\n"
      "  return 1;\n"
      "}}\n",
      uppercase(name), c_number(port.tolerance.value_or(0), type), name, c_type_of(type), wide);
}

Bytes as_header(const SelfTest& test, const std::string& prefix) {
  std::string text = fmt::format(
      "/* A self-test, written by tqlint. For each sample: reset the model's state, if it has any; copy "
      "each\n"
      " * input's row of data into its tensor; run the model; and ask each output's function whether the\n"
      " * tensor matches. A TOLERANCE allows for kernels that round in another way.\n"
      " */\n"
      "#ifndef {0}_SAMPLES_INCLUDED\n#define {0}_SAMPLES_INCLUDED\n\n"
      "#include <math.h>\n#include <stddef.h>\n#include <stdint.h>\n",
      uppercase(prefix));
  for (const SelfTestPort& port : test) {
    const std::string name = prefix + "_" + port.label;
    text += "\n" + c_rows(name, port.samples);
    text += port.tolerance ? c_check(name, port) : "";
  }
  return Bytes::of(text + "\n#endif\n");
}

}  // namespace

SelfTest make_self_test(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                        Rounding rounding) {
  const Model& model = quantized.model;
  SelfTest test;
  for (const Samples& part : samples) {
    const Stimuli stimuli = first_samples(reference, quantized, part, self_test_samples);
    const Player player(model, stimuli, rounding);
    const Rounds outputs = player.outputs_for(stimuli.stored);
    for (const LabelledPort& input : labelled_ports(model, Side::inputs)) {
      if (input.port.tensor.subgraph == part.entry.subgraph) {
        test.push_back(port_of(model, input, stimuli.stored));
      }
    }
    const std::vector<double> tolerances = tolerances_of(model, stimuli, player, stimuli.stored, outputs);
    for (const LabelledPort& output : labelled_ports(model, Side::outputs)) {
      if (output.port.tensor.subgraph == part.entry.subgraph) {
        SelfTestPort& port = test.emplace_back(port_of(model, output, outputs));
        const double step = step_of(model, output.port.tensor, numbers_of(port.samples));
        // Half a step more keeps a float's last bit from deciding.
        const double slack = port.samples.type == TensorType::FLOAT32 ? 0.5 : 0;
        port.tolerance = (tolerances[output.position] + slack) * step;
      }
    }
  }
  return test;
}

void check_self_test_name(const std::string& path) {
  if (!lowercase(path).ends_with(".npz") && c_file_of(path) != CFile::header) {
    fail("'{}' must end in .npz or .h", path);
  }
}

Bytes self_test_file(const SelfTest& test, const std::string& path) {
  return c_file_of(path) == CFile::header ? as_header(test, c_prefix_of(path)) : as_npz(test);
}

}  // namespace tqlint
