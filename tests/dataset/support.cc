#include "support.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "dataset/npy.h"

namespace tqlint::test {

Model model_with(const std::vector<Input>& inputs, const std::vector<Shape>& outputs) {
  Subgraph graph;
  for (const Input& input : inputs) {
    Tensor tensor{.name = input.name, .type = input.type, .shape = input.shape};
    if (std::ranges::count(input.shape, -1) > 0) {
      tensor.shape_signature = input.shape;
      std::ranges::replace(tensor.shape, -1, 1);
    }
    graph.inputs.push_back(static_cast<int>(graph.tensors.size()));
    graph.tensors.push_back(tensor);
  }
  for (const Shape& shape : outputs) {
    graph.outputs.push_back(static_cast<int>(graph.tensors.size()));
    graph.tensors.push_back({.name = "output", .shape = shape});
  }
  return {.subgraphs = {graph}};
}

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "tqlint-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    fail("cannot make {}", path_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view contents) const {
  const std::filesystem::path file = std::filesystem::path(path_) / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

std::string Scratch::save(const std::string& name, const Shape& shape,
                          const std::vector<float>& values) const {
  return write(name, npy_file({stored_float32, Bytes::of(values)}, shape).text());
}

std::string Scratch::save(const std::string& name, const Shape& shape) const {
  std::vector<float> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0.0F);
  return save(name, shape, values);
}

DataRequest request_for(const std::string& path) {
  return {.option = "--data", .sources = {{"", path}}};
}

std::unique_ptr<Dataset> open(const Model& model, const DataRequest& request) {
  return open_dataset(model, entries_of(model).front(), request);
}

std::vector<float> floats(const Dataset& dataset, size_t index, size_t input) {
  const Value value = dataset.sample(index).at(input);
  return {value.as<float>().begin(), value.as<float>().end()};
}

std::string error_of(const Model& model, const DataRequest& request) {
  try {
    const std::unique_ptr<Dataset> dataset = open(model, request);
    for (size_t i = 0; i < dataset->size(); ++i) {
      dataset->sample(i);
    }
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace tqlint::test
