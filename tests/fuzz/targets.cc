#include "fuzz/targets.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <random>
#include <ranges>

#include "base/error.h"
#include "dataset/npz_writer.h"
#include "diagram/diagram.h"
#include "driver/batch.h"
#include "driver/report_files.h"
#include "model/read.h"
#include "options/configuration.h"
#include "runtime/shapes.h"

namespace tqlint::fuzz {
namespace {

/// A model with more elements than this is linted but not run, which would only be slow.
constexpr size_t most_elements = 200'000;

/// Takes decisions from the digits of a number.
class Chooser {
 public:
  explicit Chooser(unsigned choices) : left_(choices) {}

  unsigned under(size_t count) { return std::exchange(left_, left_ / count) % count; }

  std::string among(std::initializer_list<std::string_view> items) {
    return std::string(items.begin()[under(items.size())]);
  }

 private:
  unsigned left_;
};

/// In the working directory.
std::string saved(const Bytes& content, const std::string& name) {
  std::ofstream(name, std::ios::binary) << content.text();
  return name;
}

std::string fixture(std::string_view name) {
  return fmt::format("{}/{}", TQLINT_FIXTURES, name);
}

/// From words such as "fix target=micro".
GivenOptions options_in(std::string_view words) {
  GivenOptions given;
  for (const auto part : std::views::split(words, ' ')) {
    if (const std::string_view word(part.begin(), part.end()); !word.empty()) {
      const size_t name_end = std::min(word.find('='), word.size());
      const Option* option = find_option(word.substr(0, name_end));
      if (option == nullptr) {
        throw std::logic_error(fmt::format("the fuzzer gives '{}', which is no option", word));
      }
      given.push_back({option, std::string(word.substr(std::min(name_end + 1, word.size())))});
    }
  }
  return given;
}

void run(Task task, std::vector<ModelFile> models, const std::string& words, Chooser& choose) {
  const Batch batch = plan_batch(task, std::move(models), options_in("threads=1 " + words));
  const Outcome outcome = run_job(batch.jobs.at(0), {});
  const auto format = static_cast<Format>(choose.under(static_cast<size_t>(Format::github) + 1));
  document_of(std::span(&outcome.report, 1), format);
  if (choose.under(4) == 1) {
    draw(outcome.report, DiagramFormat::dot, {});
  }
}

bool is_small(const Model& model) {
  const InferredShapes inferred = infer_shapes(model);
  size_t elements = 0;
  for (const Place place : tensor_places(model)) {
    for (const Shape& shape : {model.tensor(place).shape, inferred.shapes[place].value_or(Shape{})}) {
      elements += std::min(checked_element_count(shape).value_or(0), most_elements);
    }
  }
  return elements < most_elements;
}

/// Whole numbers from 0 to 2 for what may be indices, and noise for the rest.
std::string saved_samples_for(const Model& model, int sample_count) {
  std::mt19937 random(1);
  std::vector<NamedArray> arrays;
  const Entry entry = entries_of(model).at(0);
  for (const Port& port : entry.inputs) {
    const Tensor& tensor = model.tensor(port.tensor);
    const bool is_real = tensor.type == TensorType::FLOAT32 || tensor.is_quantized();
    std::vector<float> values(sample_count * checked_element_count(tensor.shape).value_or(0));
    std::ranges::generate(values, [&] {
      return is_real ? std::normal_distribution<float>()(random) : static_cast<float>(random() % 3);
    });
    Shape shape = tensor.shape;
    shape.insert(shape.begin(), sample_count);
    const Elements elements{stored_float32, Bytes::of(std::move(values))};
    arrays.push_back({port.name, elements, shape});
  }
  return saved(npz_file(arrays), "samples.npz");
}

/// The name of a tensor half way through the model.
std::string middle_of(const Model& model) {
  const Subgraph& graph = model.subgraphs.front();
  if (graph.operators.empty()) {
    return "none";
  }
  const std::vector<int>& outputs = graph.operators[(graph.operators.size() - 1) / 2].outputs;
  const std::string name = outputs.empty() ? "none" : graph.tensors[outputs.front()].name;
  return name.substr(0, name.find(' '));
}

void fuzz_model(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  const int sample_count = choose.under(2) == 0 ? 3 : 8;  // Tuning and the search need the larger number.
  const std::string scheme =
      choose.among({"", "", "activations=dynamic", "weights=int4 allow=float",
                    "activations=dynamic weights=int4", "allow=dynamic,int4 max-size=2k"});
  const ModelFile given{"model.tflite", file};
  const Model model = read_model(file, given.path);
  const std::string target = choose.among({"litert", "micro", "edgetpu", "ethos-u"});
  if (!is_small(model)) {
    return run(Task::check, {given}, "target=" + target, choose);
  }
  const std::string data =
      fmt::format("force target={} data={}", target, saved_samples_for(model, sample_count));
  const std::string job = choose.among(
      {"", "", "fix", "fix split-outputs move-normalization", "activations=int16 allow=float",
       "allow=int16,float min-sqnr=40", "fix input-type=float32 output-type=uint8",
       "output=model.h save-self-test=test.h", "outputs=" + middle_of(model), "inputs=" + middle_of(model)});
  switch (choose.under(6)) {
    case 1:
      return run(Task::fix, {given}, "force target=" + target, choose);
    case 2:
      return run(Task::compare, {{fixture("generator/nhwc_tf219.tflite")}, given},
                 "samples=2 data=" + fixture("generator/images_nhwc.npy"), choose);
    default:
      return run(Task::check, {given}, fmt::format("{} {} {}", data, job, scheme), choose);
  }
}

void fuzz_graph(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  run(Task::check, {{"graph.pb", file}}, "", choose);
}

void run_on_data(const std::string& data, const std::string& model, const std::string& words,
                 Chooser& choose) {
  run(Task::check, {{fixture(model)}}, fmt::format("samples=4 data={} {}", data, words), choose);
}

void fuzz_array(const std::string& data, Chooser choose) {
  const std::string model =
      choose.among({"jobs/sensor.tflite", "generator/nhwc_tf219.tflite", "batch/conv_dynbatch_tf219.tflite"});
  run_on_data(data, model, choose.among({"", "fix", "mean=1 std=255 bgr"}), choose);
}

void fuzz_npy(unsigned choices, const Bytes& file) {
  fuzz_array(saved(file, "data.npy"), Chooser(choices));
}

void fuzz_npz(unsigned choices, const Bytes& file) {
  fuzz_array(saved(file, "data.npz"), Chooser(choices));
}

void fuzz_csv(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  const std::string model = choose.among({"jobs/sensor.tflite", "batch/conv_dynbatch_tf219.tflite"});
  run_on_data(saved(file, "data.csv"), model,
              choose.among({"", "label=y", "columns=a..b", "columns=2,1 window=24,3"}), choose);
}

void fuzz_wav(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  const std::string model = choose.among({"jobs/sensor.tflite", "batch/conv_dynbatch_tf219.tflite"});
  run_on_data(saved(file, "data.wav"), model, choose.among({"", "window=24,3"}), choose);
}

void fuzz_image(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  run_on_data(saved(file, "data.png"), "generator/nhwc_tf219.tflite",
              choose.among({"", "resize=crop", "resize=letterbox bgr"}), choose);
}

/// No job is run, since it would write wherever the file says.
void fuzz_configuration(unsigned /*choices*/, const Bytes& file) {
  const Configuration configuration = read_configuration(saved(file, "tqlint.toml"));
  settings_from(configuration.common.options);
  for (const Configuration::Section& section : configuration.models) {
    settings_from(overlay(configuration.common.options, section.options));
  }
}

void fuzz_baseline(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  run_on_data(
      fixture("jobs/sensor_calib.npy"), "jobs/sensor.tflite",
      fmt::format("baseline={} target={}", saved(file, "baseline.json"), choose.among({"litert", "micro"})),
      choose);
}

void fuzz_ranges(unsigned choices, const Bytes& file) {
  Chooser choose(choices);
  run_on_data(fixture("jobs/sensor_calib.npy"), "jobs/sensor.tflite", "ranges=" + saved(file, "ranges.json"),
              choose);
}

}  // namespace

Target find_target(std::string_view name) {
  const std::map<std::string_view, Target> targets{
      {"model", fuzz_model},       {"graph", fuzz_graph},
      {"npy", fuzz_npy},           {"npz", fuzz_npz},
      {"csv", fuzz_csv},           {"wav", fuzz_wav},
      {"image", fuzz_image},       {"configuration", fuzz_configuration},
      {"baseline", fuzz_baseline}, {"ranges", fuzz_ranges}};
  return targets.contains(name) ? targets.at(name) : nullptr;
}

}  // namespace tqlint::fuzz
