#include "model/unpack.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "model/extras.h"
#include "model/format.h"
#include "model/more_options.h"
#include "model/storage.h"
#include "schema/container_generated.h"

namespace tqlint {
namespace {

static_assert(std::endian::native == std::endian::little, "weights are used in place");

/// Every operator gets a copy of its code's name.
constexpr size_t max_custom_code_length = 1024;

template <class T>
uint32_t size_of(const flatbuffers::Vector<T>* vector) {
  return vector ? vector->size() : 0;
}

/// Copies bytes and not elements: the verifier lets through 8-byte elements that are aligned to only 4.
template <class T>
std::vector<T> copy_of(const flatbuffers::Vector<T>* vector) {
  std::vector<T> elements(size_of(vector));
  if (!elements.empty()) {
    std::memcpy(elements.data(), vector->Data(), elements.size() * sizeof(T));
  }
  return elements;
}

template <class To, class From>
std::vector<To> converted(const flatbuffers::Vector<From>* vector) {
  return vector ? std::vector<To>(vector->data(), vector->data() + vector->size()) : std::vector<To>();
}

/// `convert(table)` for each table of a vector that may be missing.
template <class Table, class Convert>
auto each(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables, const Convert& convert) {
  std::vector<std::invoke_result_t<Convert, const Table&>> results;
  results.reserve(size_of(tables));
  for (uint32_t index = 0; index < size_of(tables); ++index) {
    results.push_back(convert(*tables->Get(index)));
  }
  return results;
}

std::vector<int> unpack_indices(schema::SparseIndexVector kind, const void* table) {
  switch (table ? kind : schema::SparseIndexVector::NONE) {
    case schema::SparseIndexVector::Int32Vector:
      return copy_of(static_cast<const schema::Int32Vector*>(table)->values());
    case schema::SparseIndexVector::Uint16Vector:
      return converted<int>(static_cast<const schema::Uint16Vector*>(table)->values());
    case schema::SparseIndexVector::Uint8Vector:
      return converted<int>(static_cast<const schema::Uint8Vector*>(table)->values());
    default:
      return {};
  }
}

Sparsity::Level unpack_level(const schema::DimensionMetadata& level) {
  if (level.format() < schema::DimensionType::MIN || level.format() > schema::DimensionType::MAX) {
    fail("a sparse tensor has a dimension of the unknown format {}", static_cast<int>(level.format()));
  }
  return {level.format() == schema::DimensionType::SPARSE_CSR, level.dense_size(),
          unpack_indices(level.array_segments_type(), level.array_segments()),
          unpack_indices(level.array_indices_type(), level.array_indices())};
}

std::optional<TensorScales> unpack_scales(const schema::QuantizationParameters& quantization) {
  if (const auto* blocks = quantization.details_as_BlockwiseQuantization()) {
    return TensorScales{.kind = TensorScales::Kind::blockwise,
                        .scales = blocks->scales(),
                        .zero_points = blocks->zero_points(),
                        .block_size = blocks->block_size(),
                        .block_shape = copy_of(blocks->block_shape())};
  }
  if (const auto* axes = quantization.details_as_MultiAxisQuantization()) {
    return TensorScales{.kind = TensorScales::Kind::multi_axis,
                        .scales = axes->scales(),
                        .zero_points = axes->zero_points(),
                        .block_size = axes->block_size(),
                        .axes = copy_of(axes->quantized_dimensions())};
  }
  return std::nullopt;
}

/// Leaves `target` empty if the member has no table or is newer than the schema.
template <class Union, class Kind>
void unpack_union(Union& target, Kind kind, const void* table) {
  target.value = table ? Union::UnPack(table, kind, nullptr) : nullptr;
  target.type = target.value ? kind : Kind::NONE;
}

std::shared_ptr<const Options> unpack_options(const schema::Operator& op) {
  if (!op.builtin_options() && !op.builtin_options_2()) {
    return nullptr;
  }
  auto options = std::make_shared<Options>();
  unpack_union(options->builtin, op.builtin_options_type(), op.builtin_options());
  if (op.builtin_options_2()) {
    auto more = std::make_shared<MoreOptions>();
    unpack_union(more->builtin, op.builtin_options_2_type(), op.builtin_options_2());
    options->more = std::move(more);
  }
  return options;
}

Signature unpack_signature(const schema::SignatureDef& signature) {
  const auto binding = [](const schema::TensorMap& entry) {
    return Signature::Binding{flatbuffers::GetString(entry.name()), static_cast<int>(entry.tensor_index())};
  };
  return {flatbuffers::GetString(signature.signature_key()), static_cast<int>(signature.subgraph_index()),
          each(signature.inputs(), binding), each(signature.outputs(), binding),
          flatbuffers::GetString(signature.deprecated_tag())};
}

class Unpacker {
 public:
  Unpacker(const Bytes& file, const std::string& path)
      : file_(file), root_(*schema::GetModel(file.data())), weight_files_(path) {
    for (uint32_t index = 0; index < size_of(root_.external_buffers()); ++index) {
      const schema::ExternalBuffer* buffer = root_.external_buffers()->Get(index);
      external_buffers_.emplace(buffer->id(), buffer);
    }
  }

  Model model() {
    if (root_.version() != format_version) {
      fail("it is in version {} of the .tflite format, and runtimes read only version {}", root_.version(),
           format_version);
    }
    Model model;
    model.description = flatbuffers::GetString(root_.description());
    model.subgraphs = each(root_.subgraphs(), [&](const auto& graph) { return subgraph(graph); });
    model.signatures = each(root_.signature_defs(), unpack_signature);
    model.metadata = each(root_.metadata(), [&](const schema::Metadata& entry) {
      return Metadata{flatbuffers::GetString(entry.name()), buffer(entry.buffer())};
    });
    if (size_of(root_.metadata_buffer()) > 0) {
      auto extras = std::make_shared<ModelExtras>();
      for (const int index : *root_.metadata_buffer()) {
        extras->nameless_metadata.push_back(buffer(index));
      }
      model.extras = std::move(extras);
    }
    return model;
  }

 private:
  Bytes in_place(const flatbuffers::Vector<uint8_t>* vector) const {
    if (!vector) {
      return {};
    }
    return file_.slice(reinterpret_cast<const std::byte*>(vector->Data()) - file_.data(), vector->size());
  }

  /// Bytes that are either inside the flatbuffer or behind it.
  Bytes stored(const flatbuffers::Vector<uint8_t>* vector, uint64_t offset, uint64_t size,
               std::string_view what) const {
    return !vector && offset > 1 ? range_of(file_, offset, size, what) : in_place(vector);
  }

  Bytes buffer(uint32_t index) const {
    if (index >= size_of(root_.buffers())) {
      fail("damaged: it refers to buffer {} but has {}", index, counted(size_of(root_.buffers()), "buffer"));
    }
    const schema::Buffer& table = *root_.buffers()->Get(index);
    return stored(table.data(), table.offset(), table.size(), "a buffer");
  }

  Bytes external_buffer(uint32_t id) {
    const auto found = external_buffers_.find(id);
    if (found == external_buffers_.end() ||
        found->second->group() >= size_of(root_.external_buffer_groups())) {
      fail("damaged: it does not say which file holds external buffer {}", id);
    }
    const schema::ExternalBuffer& range = *found->second;
    const std::string packing = flatbuffers::GetString(range.packing());
    if (!packing.empty() && packing != "unpacked") {
      fail("its external weights are packed as '{}', which tqlint cannot read", printable(packing));
    }
    const std::string name =
        flatbuffers::GetString(root_.external_buffer_groups()->Get(range.group())->name());
    return range_of(weight_files_.open(name), range.offset(), range.length(),
                    fmt::format("a buffer in '{}'", printable(name)));
  }

  /// `bytes`, or a copy where elements of `type` could not be read in place. Tensors share the copy.
  Bytes aligned(Bytes bytes, TensorType type) {
    const size_t alignment = std::clamp<size_t>(element_size(type), 1, alignof(int64_t));
    if (reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0) {
      return bytes;
    }
    Bytes& copy = aligned_copies_[{bytes.data(), bytes.size()}];
    if (copy.empty()) {
      copied_bytes_ += bytes.size();
      if (copied_bytes_ > file_.size() + weight_files_.total_size()) {
        fail("damaged: its buffers overlap");
      }
      copy = Bytes::of(std::vector(bytes.view().begin(), bytes.view().end()));
    }
    return copy;
  }

  Bytes constant_data(const schema::Tensor& tensor) {
    if (tensor.external_buffer() != 0) {
      return external_buffer(tensor.external_buffer());
    }
    return tensor.buffer() == 0 ? Bytes() : buffer(tensor.buffer());
  }

  std::shared_ptr<const TensorExtras> extras(const schema::Tensor& tensor) const {
    TensorExtras extras;
    if (const schema::SparsityParameters* sparsity = tensor.sparsity()) {
      extras.sparsity = Sparsity{copy_of(sparsity->traversal_order()), copy_of(sparsity->block_map()),
                                 each(sparsity->dim_metadata(), unpack_level)};
    }
    if (const schema::QuantizationParameters* quantization = tensor.quantization()) {
      extras.tensor_scales = unpack_scales(*quantization);
      if (const auto* custom = quantization->details_as_CustomQuantization()) {
        extras.custom_quantization = in_place(custom->custom());
      }
    }
    extras.variant_elements = each(tensor.variant_tensors(), [](const schema::VariantSubType& element) {
      return VariantElement{copy_of(element.shape()), element.type(), element.has_rank()};
    });
    const bool plain = !extras.sparsity && !extras.tensor_scales && !extras.custom_quantization &&
                       extras.variant_elements.empty();
    return plain ? nullptr : std::make_shared<const TensorExtras>(std::move(extras));
  }

  Tensor tensor(const schema::Tensor& table) {
    Tensor tensor{.name = flatbuffers::GetString(table.name()),
                  .type = table.type(),
                  .shape = copy_of(table.shape()),
                  .shape_signature = copy_of(table.shape_signature()),
                  .has_rank = table.has_rank(),
                  .is_variable = table.is_variable(),
                  .data = aligned(constant_data(table), table.type()),
                  .extras = extras(table)};
    if (tensor.shape_signature.size() != tensor.shape.size()) {
      tensor.shape_signature.clear();  // It cannot say which of the shape's dimensions are open.
    }
    if (const schema::QuantizationParameters* stored = table.quantization()) {
      tensor.quantization = {copy_of(stored->scale()), copy_of(stored->zero_point()),
                             stored->quantized_dimension(), copy_of(stored->min()), copy_of(stored->max())};
    }
    return tensor;
  }

  Operator op(const schema::Operator& table) const {
    if (table.opcode_index() >= size_of(root_.operator_codes())) {
      fail("damaged: it refers to operator code {} but has {}", table.opcode_index(),
           counted(size_of(root_.operator_codes()), "operator code"));
    }
    const schema::OperatorCode& code = *root_.operator_codes()->Get(table.opcode_index());
    if (code.custom_code() && code.custom_code()->size() > max_custom_code_length) {
      fail("a custom operator's name exceeds the limit of {}", counted(max_custom_code_length, "byte"));
    }
    return {.code = std::max(code.builtin_code(), static_cast<OpCode>(code.deprecated_builtin_code())),
            .custom_code = flatbuffers::GetString(code.custom_code()),
            .version = code.version(),
            .inputs = copy_of(table.inputs()),
            .outputs = copy_of(table.outputs()),
            .intermediates = copy_of(table.intermediates()),
            .options = unpack_options(table),
            .custom_options = stored(table.custom_options(), table.large_custom_options_offset(),
                                     table.large_custom_options_size(), "a custom operator's data"),
            .mutating_variable_inputs = converted<bool>(table.mutating_variable_inputs()),
            .debug_metadata_index = table.debug_metadata_index()};
  }

  Subgraph subgraph(const schema::SubGraph& graph) {
    return {flatbuffers::GetString(graph.name()),
            each(graph.tensors(), [&](const schema::Tensor& table) { return tensor(table); }),
            each(graph.operators(), [&](const schema::Operator& table) { return op(table); }),
            copy_of(graph.inputs()),
            copy_of(graph.outputs()),
            graph.debug_metadata_index()};
  }

  const Bytes& file_;
  const schema::Model& root_;
  WeightFiles weight_files_;
  std::map<uint32_t, const schema::ExternalBuffer*> external_buffers_;
  std::map<std::pair<const std::byte*, size_t>, Bytes> aligned_copies_;
  size_t copied_bytes_ = 0;
};

}  // namespace

Model unpack(const Bytes& file, const std::string& path) {
  return Unpacker(file, path).model();
}

std::vector<std::string> unpack_weight_file_names(const Bytes& file) {
  return each(schema::GetModel(file.data())->external_buffer_groups(),
              [](const schema::ExternalBufferGroup& group) { return flatbuffers::GetString(group.name()); });
}

}  // namespace tqlint
