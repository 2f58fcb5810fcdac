#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/types.h"

namespace tqlint {

/// The index of an optional operand that is left out, and of anything else that is not there.
inline constexpr int absent = -1;

/// A tensor or an operator of a model, by position.
struct Place {
  int subgraph = absent;
  int index = absent;

  bool exists() const { return index != absent; }
  auto operator<=>(const Place&) const = default;
};

/// real = scale * (stored - zero point): one pair for the tensor, or one for each slice along `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int axis = 0;
  std::vector<float> min;  ///< Ranges that training or another tool recorded; no kernel reads them.
  std::vector<float> max;

  bool operator==(const Quantization&) const = default;
};

// Parts of the format that few callers look into. They are immutable, so copies of a model share them.
struct TensorExtras;  // model/extras.h
struct ModelExtras;   // model/extras.h
struct Options;       // model/options.h

struct Tensor {
  std::string name;
  TensorType type = TensorType::FLOAT32;
  Shape shape;            ///< As stored, which may be impossible: see the rule invalid-shape.
  Shape shape_signature;  ///< -1 marks an open dimension. Of the shape's rank, or empty if none is.
  bool has_rank = false;
  bool is_variable = false;
  Bytes data;  ///< A constant's elements, aligned for their type. Tensors may share them.
  Quantization quantization;
  std::shared_ptr<const TensorExtras> extras;  ///< Null for a plain dense tensor.
  Place origin;                                ///< The tensor of the user's file that this one stands for.

  bool is_constant() const { return !data.empty(); }

  /// An empty vector, such as the shape of a scalar, is stored with no data.
  bool has_fixed_value() const { return is_constant() || (shape == Shape{0} && shape_signature.empty()); }
  bool is_quantized() const { return !quantization.scales.empty() && type != TensorType::FLOAT32; }
};

struct Operator {
  OpCode code = OpCode::ADD;
  std::string custom_code;
  int version = 1;
  std::vector<int> inputs;  ///< Tensor indices; an optional input may be `absent`.
  std::vector<int> outputs;
  std::vector<int> intermediates;
  std::shared_ptr<const Options> options;
  Bytes custom_options;
  std::vector<bool> mutating_variable_inputs;
  int debug_metadata_index = absent;
  Place origin;  ///< The operator of the user's file that this one stands for, or was added to serve.

  /// The tensor index of an input, or `absent` if the operator has none at that position.
  int input(size_t position) const { return position < inputs.size() ? inputs[position] : absent; }
};

struct Subgraph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;  ///< In execution order.
  std::vector<int> inputs;
  std::vector<int> outputs;
  int debug_metadata_index = absent;
};

struct Signature {
  struct Binding {
    std::string name;
    int tensor = absent;
  };

  std::string key;
  int subgraph = 0;
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  std::string tag;  ///< Written by early converters only.
};

struct Metadata {
  std::string name;
  Bytes data;
};

/// A .tflite file in memory. A copy is cheap, since it shares the weights.
struct Model {
  std::string description;
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;
  Bytes archive;  ///< The zip file of labels and vocabularies that follows the flatbuffer, if any.
  std::shared_ptr<const ModelExtras> extras;

  /// What the file holds that is newer than our schema. Such a model can be read but not written.
  std::vector<std::string> unknown_fields;

  const Tensor& tensor(Place place) const { return subgraphs[place.subgraph].tensors[place.index]; }
  Tensor& tensor(Place place) { return subgraphs[place.subgraph].tensors[place.index]; }
  const Operator& op(Place place) const { return subgraphs[place.subgraph].operators[place.index]; }
};

/// "CONV_2D", or a custom operator's own code.
std::string name_of(const Operator& op);

/// One `T` for each tensor of a model.
template <class T>
class PerTensor {
 public:
  PerTensor() = default;
  explicit PerTensor(const Model& model, const T& initial = T()) {
    for (const Subgraph& graph : model.subgraphs) {
      rows_.emplace_back(graph.tensors.size(), initial);
    }
  }

  T& operator[](Place place) { return rows_[place.subgraph][place.index]; }
  const T& operator[](Place place) const { return rows_[place.subgraph][place.index]; }
  std::vector<T>& of_subgraph(int subgraph) { return rows_[subgraph]; }
  const std::vector<T>& of_subgraph(int subgraph) const { return rows_[subgraph]; }

 private:
  std::vector<std::vector<T>> rows_;
};

/// Every tensor's place, and every operator's, subgraph by subgraph.
std::vector<Place> tensor_places(const Model& model);
std::vector<Place> operator_places(const Model& model);

}  // namespace tqlint
