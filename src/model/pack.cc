#include "model/pack.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "model/extras.h"
#include "model/format.h"
#include "model/more_options.h"
#include "schema/container_generated.h"

namespace tqlint {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using flatbuffers::Vector;

template <class T>
Offset<Vector<T>> unless_empty(FlatBufferBuilder& builder, const std::vector<T>& elements) {
  return elements.empty() ? 0 : builder.CreateVector(elements);
}

Offset<flatbuffers::String> unless_empty(FlatBufferBuilder& builder, const std::string& text) {
  return text.empty() ? 0 : builder.CreateString(text);
}

Offset<Vector<uint8_t>> pack_bytes(FlatBufferBuilder& builder, const Bytes& bytes) {
  builder.ForceVectorAlignment(bytes.size(), 1, blob_alignment);
  return builder.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

template <class T>
bool all_fit(const std::vector<int>& values) {
  return std::ranges::all_of(values, [](int value) { return std::in_range<T>(value); });
}

/// The indices of a sparse dimension, in the narrowest type that holds them.
std::pair<schema::SparseIndexVector, Offset<void>> pack_indices(FlatBufferBuilder& builder,
                                                                const std::vector<int>& values) {
  using enum schema::SparseIndexVector;
  if (all_fit<uint8_t>(values)) {
    const std::vector<uint8_t> narrow(values.begin(), values.end());
    return {Uint8Vector, schema::CreateUint8VectorDirect(builder, &narrow).Union()};
  }
  if (all_fit<uint16_t>(values)) {
    const std::vector<uint16_t> narrow(values.begin(), values.end());
    return {Uint16Vector, schema::CreateUint16VectorDirect(builder, &narrow).Union()};
  }
  return {Int32Vector, schema::CreateInt32VectorDirect(builder, &values).Union()};
}

Offset<schema::DimensionMetadata> pack_level(FlatBufferBuilder& builder, const Sparsity::Level& level) {
  if (!level.compressed) {
    return schema::CreateDimensionMetadata(builder, schema::DimensionType::DENSE, level.dense_size);
  }
  const auto [segments_kind, segments] = pack_indices(builder, level.segments);
  const auto [indices_kind, indices] = pack_indices(builder, level.indices);
  return schema::CreateDimensionMetadata(builder, schema::DimensionType::SPARSE_CSR, level.dense_size,
                                         segments_kind, segments, indices_kind, indices);
}

Offset<schema::SparsityParameters> pack_sparsity(FlatBufferBuilder& builder, const Tensor& tensor) {
  const Sparsity* sparsity = sparsity_of(tensor);
  if (!sparsity) {
    return 0;
  }
  std::vector<Offset<schema::DimensionMetadata>> levels;
  for (const Sparsity::Level& level : sparsity->levels) {
    levels.push_back(pack_level(builder, level));
  }
  return schema::CreateSparsityParametersDirect(builder, &sparsity->traversal_order, &sparsity->block_map,
                                                &levels);
}

std::pair<schema::QuantizationDetails, Offset<void>> pack_details(FlatBufferBuilder& builder,
                                                                  const Tensor& tensor) {
  using enum schema::QuantizationDetails;
  if (tensor.extras && tensor.extras->custom_quantization) {
    const auto bytes = pack_bytes(builder, *tensor.extras->custom_quantization);
    return {CustomQuantization, schema::CreateCustomQuantization(builder, bytes).Union()};
  }
  const TensorScales* scales = tensor_scales_of(tensor);
  if (!scales) {
    return {NONE, 0};
  }
  if (scales->kind == TensorScales::Kind::blockwise) {
    const auto table =
        schema::CreateBlockwiseQuantization(builder, scales->scales, scales->zero_points, scales->block_size,
                                            unless_empty(builder, scales->block_shape));
    return {BlockwiseQuantization, table.Union()};
  }
  const auto table = schema::CreateMultiAxisQuantizationDirect(builder, scales->scales, scales->zero_points,
                                                               scales->block_size, &scales->axes);
  return {MultiAxisQuantization, table.Union()};
}

Offset<schema::QuantizationParameters> pack_quantization(FlatBufferBuilder& builder, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const auto [details_kind, details] = pack_details(builder, tensor);
  if (details.IsNull() && quantization == Quantization{}) {
    return 0;
  }
  // One statement each, here and below: the order of a call's arguments differs between compilers.
  const auto min = unless_empty(builder, quantization.min);
  const auto max = unless_empty(builder, quantization.max);
  const auto scales = unless_empty(builder, quantization.scales);
  const auto zero_points = unless_empty(builder, quantization.zero_points);
  return schema::CreateQuantizationParameters(builder, min, max, scales, zero_points, details_kind, details,
                                              quantization.axis);
}

Offset<Vector<Offset<schema::VariantSubType>>> pack_variant(FlatBufferBuilder& builder,
                                                            const Tensor& tensor) {
  if (!tensor.extras) {
    return 0;
  }
  std::vector<Offset<schema::VariantSubType>> elements;
  for (const VariantElement& element : tensor.extras->variant_elements) {
    elements.push_back(
        schema::CreateVariantSubTypeDirect(builder, &element.shape, element.type, element.has_rank));
  }
  return unless_empty(builder, elements);
}

Offset<void> pack_options(FlatBufferBuilder& builder, const schema::BuiltinOptionsUnion& options) {
  // The generated code leaves an empty vector out, and LiteRT refuses a BUCKETIZE without its vector.
  if (const schema::BucketizeOptionsT* bucketize = options.AsBucketizeOptions()) {
    return schema::CreateBucketizeOptionsDirect(builder, &bucketize->boundaries).Union();
  }
  return options.Pack(builder);
}

Offset<schema::SignatureDef> pack_signature(FlatBufferBuilder& builder, const Signature& signature) {
  const auto pack_bindings = [&](const std::vector<Signature::Binding>& bindings) {
    std::vector<Offset<schema::TensorMap>> tables;
    for (const Signature::Binding& binding : bindings) {
      tables.push_back(schema::CreateTensorMap(builder, builder.CreateString(binding.name), binding.tensor));
    }
    return builder.CreateVector(tables);
  };
  const auto inputs = pack_bindings(signature.inputs);
  const auto outputs = pack_bindings(signature.outputs);
  const auto key = builder.CreateString(signature.key);
  const auto tag = unless_empty(builder, signature.tag);
  return schema::CreateSignatureDef(builder, inputs, outputs, key, tag, signature.subgraph);
}

/// For each tensor, whether it is a constant of no elements, such as the shape of a scalar. Having no bytes,
/// it is known only by this: it is read, and nothing gives it a value.
std::vector<bool> empty_constants(const Subgraph& graph) {
  std::vector<bool> result(graph.tensors.size());
  const auto mark = [&](const std::vector<int>& indices, bool is_read) {
    for (const int index : indices) {
      if (index != absent) {
        const Tensor& tensor = graph.tensors[index];
        result[index] = is_read && !tensor.is_variable && checked_element_count(tensor.shape) == 0;
      }
    }
  };
  mark(graph.outputs, true);
  for (const Operator& op : graph.operators) {
    mark(op.inputs, true);
  }
  mark(graph.inputs, false);
  for (const Operator& op : graph.operators) {
    mark(op.outputs, false);
  }
  return result;
}

class Packer {
 public:
  Packer(FlatBufferBuilder& builder, const Blobs& blobs, std::span<const uint64_t> offsets)
      : builder_(builder), blobs_(blobs), offsets_(offsets), buffer_of_blob_(blobs.all().size()) {
    // A flatbuffer is built from its end, so this leaves the graph at the front, in few pages.
    if (offsets.empty()) {
      for (const Bytes& blob : blobs.all()) {
        inline_blobs_.push_back(pack_bytes(builder, blob));
      }
    }
    buffers_.push_back(schema::CreateBuffer(builder));
  }

  void finish(const Model& model) {
    std::vector<Offset<schema::SubGraph>> graphs;
    for (const Subgraph& graph : model.subgraphs) {
      graphs.push_back(subgraph(graph));
    }
    std::vector<Offset<schema::SignatureDef>> signatures;
    for (const Signature& signature : model.signatures) {
      signatures.push_back(pack_signature(builder_, signature));
    }
    std::vector<Offset<schema::Metadata>> metadata;
    for (const Metadata& entry : model.metadata) {
      const uint32_t data = buffer(entry.data);
      metadata.push_back(schema::CreateMetadata(builder_, builder_.CreateString(entry.name), data));
    }
    std::vector<int> nameless;
    for (const Bytes& data : model.extras ? model.extras->nameless_metadata : std::vector<Bytes>()) {
      nameless.push_back(static_cast<int>(buffer(data)));
    }
    const auto graph_list = builder_.CreateVector(graphs);
    const auto code_list = builder_.CreateVector(codes_);
    const auto buffer_list = builder_.CreateVector(buffers_);
    const auto description = unless_empty(builder_, model.description);
    const auto nameless_list = unless_empty(builder_, nameless);
    const auto metadata_list = unless_empty(builder_, metadata);
    const auto signature_list = unless_empty(builder_, signatures);
    schema::FinishModelBuffer(
        builder_, schema::CreateModel(builder_, format_version, code_list, graph_list, description,
                                      buffer_list, nameless_list, metadata_list, signature_list));
  }

 private:
  /// A blob as a table refers to it: by a vector, or by a range of the file.
  struct Location {
    Offset<Vector<uint8_t>> vector;
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  Location locate(const Bytes& bytes) const {
    if (bytes.empty()) {
      return {};
    }
    const size_t blob = blobs_.index_of(bytes);
    return offsets_.empty() ? Location{inline_blobs_[blob]} : Location{0, offsets_[blob], bytes.size()};
  }

  uint32_t add_buffer(const Location& location) {
    buffers_.push_back(schema::CreateBuffer(builder_, location.vector, location.offset, location.size));
    return buffers_.size() - 1;
  }

  /// LiteRT takes an empty vector for a constant, and a missing one for a tensor that is yet to be computed.
  uint32_t buffer(const Bytes& bytes) {
    uint32_t& index = bytes.empty() ? empty_buffer_ : buffer_of_blob_[blobs_.index_of(bytes)];
    if (index == 0) {
      index = add_buffer(bytes.empty() ? Location{pack_bytes(builder_, bytes)} : locate(bytes));
    }
    return index;
  }

  uint32_t code(const Operator& op) {
    const auto [entry, is_new] =
        code_indices_.try_emplace({op.code, op.custom_code, op.version}, codes_.size());
    if (is_new) {
      const auto byte_code = static_cast<int8_t>(std::min(op.code, OpCode::PLACEHOLDER_FOR_GREATER_OP_CODES));
      const auto custom_code = unless_empty(builder_, op.custom_code);
      codes_.push_back(schema::CreateOperatorCode(builder_, byte_code, custom_code, op.version, op.code));
    }
    return entry->second;
  }

  Offset<schema::Tensor> tensor(const Tensor& tensor, bool is_empty_constant) {
    const uint32_t data = tensor.is_constant() || is_empty_constant ? buffer(tensor.data) : 0;
    const auto shape = builder_.CreateVector(tensor.shape);
    const auto name = builder_.CreateString(tensor.name);
    const auto quantization = pack_quantization(builder_, tensor);
    const auto sparsity = pack_sparsity(builder_, tensor);
    const auto signature = unless_empty(builder_, tensor.shape_signature);
    const auto variant = pack_variant(builder_, tensor);
    return schema::CreateTensor(builder_, shape, tensor.type, data, name, quantization, tensor.is_variable,
                                sparsity, signature, tensor.has_rank, variant);
  }

  Offset<schema::Operator> op(const Operator& op) {
    static const Options no_options;
    static const MoreOptions no_more_options;
    const Options& options = op.options ? *op.options : no_options;
    const MoreOptions& more = options.more ? *options.more : no_more_options;
    const uint32_t code_index = code(op);
    const auto inputs = builder_.CreateVector(op.inputs);
    const auto outputs = builder_.CreateVector(op.outputs);
    const auto intermediates = unless_empty(builder_, op.intermediates);
    const auto mutating =
        op.mutating_variable_inputs.empty() ? 0 : builder_.CreateVector(op.mutating_variable_inputs);
    const auto first_union = pack_options(builder_, options.builtin);
    const auto second_union = more.builtin.Pack(builder_);
    const Location custom = locate(op.custom_options);
    return schema::CreateOperator(builder_, code_index, inputs, outputs, options.builtin.type, first_union,
                                  custom.vector, schema::CustomOptionsFormat::FLEXBUFFERS, mutating,
                                  intermediates, custom.offset, custom.size, more.builtin.type, second_union,
                                  op.debug_metadata_index);
  }

  Offset<schema::SubGraph> subgraph(const Subgraph& graph) {
    const std::vector<bool> is_empty_constant = empty_constants(graph);
    std::vector<Offset<schema::Tensor>> tensors;
    for (size_t index = 0; index < graph.tensors.size(); ++index) {
      tensors.push_back(tensor(graph.tensors[index], is_empty_constant[index]));
    }
    std::vector<Offset<schema::Operator>> operators;
    for (const Operator& source : graph.operators) {
      operators.push_back(op(source));
    }
    const auto tensor_list = builder_.CreateVector(tensors);
    const auto operator_list = builder_.CreateVector(operators);
    const auto inputs = builder_.CreateVector(graph.inputs);
    const auto outputs = builder_.CreateVector(graph.outputs);
    const auto name = unless_empty(builder_, graph.name);
    return schema::CreateSubGraph(builder_, tensor_list, inputs, outputs, operator_list, name,
                                  graph.debug_metadata_index);
  }

  FlatBufferBuilder& builder_;
  const Blobs& blobs_;
  std::span<const uint64_t> offsets_;
  std::vector<Offset<Vector<uint8_t>>> inline_blobs_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::vector<uint32_t> buffer_of_blob_;  ///< 0 until a tensor or a metadata entry needs one.
  uint32_t empty_buffer_ = 0;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<std::tuple<OpCode, std::string, int>, uint32_t> code_indices_;
};

}  // namespace

std::string packed_options(const Options& options) {
  FlatBufferBuilder builder;
  pack_options(builder, options.builtin);
  return builder.GetSize() == 0
             ? std::string()
             : std::string(reinterpret_cast<const char*>(builder.GetCurrentBufferPointer()),
                           builder.GetSize());
}

Blobs::Blobs(const Model& model) {
  for (const Subgraph& graph : model.subgraphs) {
    for (const Tensor& tensor : graph.tensors) {
      add(tensor.data);
    }
    for (const Operator& op : graph.operators) {
      add(op.custom_options);
    }
  }
  for (const Metadata& entry : model.metadata) {
    add(entry.data);
  }
  if (model.extras) {
    for (const Bytes& data : model.extras->nameless_metadata) {
      add(data);
    }
  }
}

void Blobs::add(const Bytes& bytes) {
  const std::pair address(bytes.data(), bytes.size());
  if (bytes.empty() || index_by_address_.contains(address)) {
    return;
  }
  // Unequal weights differ within a few bytes, so ordering them reads far less than hashing would.
  const auto [entry, is_new] = index_by_content_.try_emplace({bytes.size(), bytes.text()}, blobs_.size());
  if (is_new) {
    blobs_.push_back(bytes);
  }
  index_by_address_.emplace(address, entry->second);
}

void pack(FlatBufferBuilder& builder, const Model& model, const Blobs& blobs,
          std::span<const uint64_t> offsets) {
  Packer(builder, blobs, offsets).finish(model);
}

}  // namespace tqlint
