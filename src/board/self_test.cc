#include "board/self_test.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "board/c_text.h"
#include "board/sample_choice.h"
#include "board/spread.h"
#include "dataset/ascii.h"
#include "dataset/npz_writer.h"
#include "measure/reals.h"

namespace tqlint {
namespace {

void check_types(const Model& model) {
  for (const Side side : {Side::inputs, Side::outputs}) {
    for (const LabelledPort& labelled : labelled_ports(model, side)) {
      if (const TensorType type = model.tensor(labelled.port.tensor).type; c_type_of(type).empty()) {
        fail("a self-test cannot hold '{}', which is {}", labelled.port.name, name_of(type));
      }
    }
  }
}

/// One port's values, along a first axis of their own.
Value stacked(const LabelledPort& labelled, const ValuesBySample& rounds) {
  const Value& first = rounds.front()[labelled.position];
  Shape shape = first.shape;
  shape.insert(shape.begin(), static_cast<int>(rounds.size()));
  Value all = make_value(first.type, shape);
  std::byte* end = all.data;
  for (const std::vector<Value>& round : rounds) {
    const Value& value = round[labelled.position];
    if (value.shape != first.shape || value.count() == 0) {
      fail("a self-test cannot hold '{}', which is empty or changes its shape from sample to sample",
           labelled.port.name);
    }
    end = std::ranges::copy(value.bytes(), end).out;
  }
  return all;
}

SelfTestPort port_of(const Model& model, const LabelledPort& labelled, Side side,
                     const ValuesBySample& rounds, double tolerated_steps) {
  const Tensor& tensor = model.tensor(labelled.port.tensor);
  SelfTestPort port{.label = labelled.label, .samples = stacked(labelled, rounds), .side = side};
  if (tensor.is_quantized() && is_real_valued(tensor)) {
    port.affine = affine_of(tensor);
  }
  // Half a step more keeps a float's last bit from deciding.
  const double slack = tensor.type == TensorType::FLOAT32 ? 0.5 : 0;
  port.tolerance = (tolerated_steps + slack) * step_of(model, labelled.port.tensor, numbers_of(port.samples));
  return port;
}

/// A sample before its normalization. Pixels and PCM come back as whole numbers, for firmware to cast.
Value raw_of(const Value& reals, const Normalization& normalization) {
  if (reals.type != TensorType::FLOAT32) {
    return reals;
  }
  const Value raw = clone(reals);
  denormalize(raw.as<float>(), raw.shape, normalization);
  const Value whole = clone(raw);
  std::ranges::transform(raw.as<float>(), whole.as<float>().begin(), [](float x) { return std::round(x); });
  const Value again = clone(whole);
  normalize(again.as<float>(), again.shape, normalization);
  return std::ranges::equal(again.as<float>(), reals.as<float>()) ? whole : raw;
}

/// The application standardizes such an input, so its raw samples are from before that.
void restore_features(const Standardization& constants, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t feature = i % constants.mean.size();
    values[i] = static_cast<float>((values[i] * constants.deviation[feature]) + constants.mean[feature]);
  }
}

void add_inputs(const Model& model, const TestVectors& vectors, std::span<const MovedScaling> moved,
                SelfTest& test) {
  ValuesBySample raw = vectors.reals;
  for (std::vector<Value>& round : raw) {
    std::ranges::transform(round, vectors.normalizations, round.begin(), raw_of);
  }
  for (const LabelledPort& input : labelled_ports(model, Side::inputs)) {
    if (input.port.tensor.subgraph != vectors.entry.subgraph) {
      continue;
    }
    const bool is_real = is_real_valued(model.tensor(input.port.tensor));
    test.ports.push_back(port_of(model, input, Side::inputs, vectors.stored, is_real ? input_tolerance : 0));
    if (!is_real) {
      continue;
    }
    const Value& rows = test.ports.back().raw.emplace(stacked(input, raw));
    for (const MovedScaling& scaling : moved) {
      if (scaling.side == Side::inputs && scaling.port == input.port.name) {
        restore_features(scaling.constants, rows.as<float>());
      }
    }
  }
}

void add_outputs(const Model& model, const TestVectors& vectors, Rounding rounding, SelfTest& test) {
  const Simulator simulator(model, vectors, rounding);
  const ValuesBySample outputs = simulator.outputs_for(vectors.stored);
  const std::vector<double> tolerances = tolerances_of(model, vectors, simulator, vectors.stored, outputs);
  for (const LabelledPort& output : labelled_ports(model, Side::outputs)) {
    if (output.port.tensor.subgraph == vectors.entry.subgraph) {
      test.ports.push_back(port_of(model, output, Side::outputs, outputs, tolerances[output.position]));
    }
  }
}

NamedArray array_of(const std::string& name, const Value& value) {
  return {name, {stored_type(value.type), Bytes(value.owner, value.bytes())}, value.shape};
}

NamedArray scalar_of(const std::string& name, double number, TensorType type) {
  return array_of(name, value_of({&number, 1}, type, {}));
}

Bytes as_npz(const SelfTest& test) {
  std::vector<NamedArray> arrays;
  for (const SelfTestPort& port : test.ports) {
    // A label holds no dot, so no port can be named like another's figure.
    arrays.push_back(array_of(port.label, port.samples));
    if (port.affine) {
      arrays.push_back(scalar_of(port.label + ".scale", port.affine->scale, TensorType::FLOAT32));
      arrays.push_back(scalar_of(port.label + ".zero_point", port.affine->zero_point, TensorType::INT32));
    }
    arrays.push_back(scalar_of(port.label + ".tolerance", port.tolerance, TensorType::FLOAT32));
    if (port.raw) {
      arrays.push_back(array_of(port.label + ".raw", *port.raw));
    }
  }
  return npz_file(arrays);
}

std::string c_number(double number, TensorType type) {
  return type == TensorType::FLOAT32 ? c_float(static_cast<float>(number)) : fmt::format("{:.0f}", number);
}

std::string c_rows(const std::string& name, std::string_view part, const Value& samples) {
  const std::vector<double> numbers = numbers_of(samples);
  const size_t length = numbers.size() / samples.shape.front();
  const size_t per_line = samples.type == TensorType::FLOAT32 ? 6 : 16;
  std::string text = fmt::format("static const {} {}_{}[{}_SAMPLES][{}] = {{\n", c_type_of(samples.type),
                                 name, part, uppercase(name), length);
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
      uppercase(name), c_number(port.tolerance, type), name, c_type_of(type), wide);
}

std::string c_check_of_reals(const std::string& name, Affine affine) {
  return fmt::format(
      "static inline int {1}_matches_reals(int sample, const float *found) {{\n"
      "  for (size_t i = 0; i < sizeof {1}_data[0] / sizeof {1}_data[0][0]; ++i) {{\n"
      "    float gap = found[i] / {2} - (float)({1}_data[sample][i] - ({3}));\n"
      "    if (!(gap <= {0}_TOLERANCE + 0.5f && -gap <= {0}_TOLERANCE + 0.5f)) return 0;\n"
      "  }}\n"
      "  return 1;\n"
      "}}\n",
      uppercase(name), name, c_float(affine.scale), affine.zero_point);
}

Bytes as_header(const SelfTest& test, const std::string& prefix) {
  std::string text = fmt::format(
      "/* A self-test, written by tqlint. For each sample: reset the model's state, if it has any; copy "
      "each\n"
      " * input's row of data into its tensor; run the model; and ask each output's function whether the\n"
      " * tensor matches. A TOLERANCE allows for kernels that round in another way.\n"
      " *\n"
      " * That tests the runtime. To test the code around it too, fill each input from its raw row as the\n"
      " * application does and ask whether it matches, and pass the dequantized outputs to matches_reals.\n"
      " */\n"
      "#ifndef {0}_SAMPLES_INCLUDED\n#define {0}_SAMPLES_INCLUDED\n\n"
      "#include <math.h>\n#include <stddef.h>\n#include <stdint.h>\n",
      uppercase(prefix));
  for (const SelfTestPort& port : test.ports) {
    const std::string name = prefix + "_" + port.label;
    text += fmt::format("\n#define {}_SAMPLES {}\n", uppercase(name), port.samples.shape.front());
    text += c_rows(name, "data", port.samples);
    text += port.raw ? c_rows(name, "raw", *port.raw) : "";
    text += c_check(name, port);
    text += port.side == Side::outputs && port.affine ? c_check_of_reals(name, *port.affine) : "";
  }
  return Bytes::of(text + "\n#endif\n");
}

}  // namespace

bool SelfTestPort::is_loose() const {
  const auto [low, high] = std::ranges::minmax(numbers_of(samples));
  return side == Side::outputs && 4 * tolerance > high - low;
}

SelfTest make_self_test(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                        std::span<const MovedScaling> moved, Rounding rounding, const Workers& workers) {
  check_types(quantized.model);
  SelfTest test;
  for (const Samples& part : samples) {
    const std::vector<size_t> chosen =
        choose_test_samples(reference, quantized, part, self_test_samples, rounding, workers);
    const TestVectors vectors = test_vectors_of(reference, quantized, part, chosen);
    add_inputs(quantized.model, vectors, moved, test);
    add_outputs(quantized.model, vectors, rounding, test);
    if (test.numbers.empty()) {
      std::ranges::transform(chosen, std::back_inserter(test.numbers),
                             [&](size_t sample) { return part.data->position(sample).number; });
    }
  }
  return test;
}

void check_self_test_name(const std::string& path) {
  if (!lowercase(path).ends_with(".npz") && c_file_of(path) != CFile::header) {
    fail("'{}' must end in .npz or .h", path);
  }
}

bool is_self_test_archive(const Bytes& file) {
  return file.text().rfind(".tolerance.npy") != std::string_view::npos;
}

Bytes self_test_file(const SelfTest& test, const std::string& path) {
  return c_file_of(path) == CFile::header ? as_header(test, c_prefix_of(path)) : as_npz(test);
}

}  // namespace tqlint
