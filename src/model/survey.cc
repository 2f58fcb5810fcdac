#include "model/survey.h"

#include <algorithm>
#include <set>

#include <flatbuffers/reflection.h>

#include "base/error.h"
#include "base/text.h"
#include "schema/container_bfbs_generated.h"
#include "schema/container_generated.h"

namespace tqlint {
namespace {

using flatbuffers::Table;
using flatbuffers::voffset_t;

/// Reading copies shapes, names and options once for each reference to them. Converters share few, if any.
constexpr size_t max_expansion = 16;
constexpr size_t expansion_allowance = size_t{1} << 26U;

const reflection::Schema& format_schema() {
  // Copied because flatc embeds it without the alignment that it needs.
  static const std::vector<uint8_t> bytes(
      schema::ModelBinarySchema::data(),
      schema::ModelBinarySchema::data() + schema::ModelBinarySchema::size());
  return *reflection::GetSchema(bytes.data());
}

std::string_view short_name(const flatbuffers::String* qualified) {
  const std::string_view name = qualified->string_view();
  return name.substr(name.rfind('.') + 1);
}

/// The fields that reading leaves in the file.
bool is_bulk(const reflection::Field& field) {
  const std::string_view name = field.name()->string_view();
  return name == "data" || name == "custom_options";
}

class Surveyor {
 public:
  explicit Surveyor(const Bytes& file)
      : start_(reinterpret_cast<const uint8_t*>(file.data())),
        size_(file.size()),
        budget_(file.size() * max_expansion + expansion_allowance) {}

  Survey survey() {
    visit_table(*schema_.root_table(), *flatbuffers::GetAnyRoot(start_));
    return {{unknown_.begin(), unknown_.end()}, end_};
  }

 private:
  void reach(const void* data, size_t size) {
    end_ = std::max(end_, static_cast<const uint8_t*>(data) - start_ + size);
  }

  /// A range behind the flatbuffer. One that the file does not hold is reported where it is used.
  void reach_outside(uint64_t offset, uint64_t size) {
    if (offset > 1 && offset <= size_ && size <= size_ - offset) {
      reach(start_ + offset, size);
    }
  }

  void spend(size_t bytes) {
    if (bytes > budget_) {
      fail("its shapes and names, being shared, exceed the expansion limit of {} times the file's size",
           max_expansion);
    }
    budget_ -= bytes;
  }

  void visit_table(const reflection::Object& type, const Table& table) {
    const size_t vtable_size = flatbuffers::ReadScalar<voffset_t>(table.GetVTable());
    reach(table.GetVTable(), vtable_size);
    reach(&table, sizeof(flatbuffers::soffset_t));
    spend(vtable_size);
    // A vtable holds its own size, the table's, and then an entry for each field.
    for (voffset_t id = type.fields()->size(); id + 2U < vtable_size / sizeof(voffset_t); ++id) {
      if (table.CheckField(flatbuffers::FieldIndexToOffset(id))) {
        unknown_.insert(fmt::format("field {} of {}", id, short_name(type.name())));
        break;
      }
    }
    if (short_name(type.name()) == "Buffer") {
      const auto& buffer = reinterpret_cast<const schema::Buffer&>(table);
      reach_outside(buffer.offset(), buffer.size());
    } else if (short_name(type.name()) == "Operator") {
      const auto& op = reinterpret_cast<const schema::Operator&>(table);
      reach_outside(op.large_custom_options_offset(), op.large_custom_options_size());
    }
    for (const reflection::Field* field : *type.fields()) {
      if (table.CheckField(field->offset())) {
        visit_field(*field, table);
      }
    }
  }

  void visit_field(const reflection::Field& field, const Table& table) {
    const reflection::Type& type = *field.type();
    reach(table.GetAddressOf(field.offset()), flatbuffers::GetTypeSize(type.base_type()));
    switch (type.base_type()) {
      case reflection::Obj:
        visit_table(object(type), *table.GetPointer<const Table*>(field.offset()));
        break;
      case reflection::Union:
        visit_union(field, table);
        break;
      case reflection::Vector:
        visit_vector(field, table);
        break;
      case reflection::String: {
        const auto& text = *table.GetPointer<const flatbuffers::String*>(field.offset());
        reach(text.data(), text.size() + 1);
        spend(text.size());
        break;
      }
      default:
        // Any other newer value of an enum is kept as its number. A Model has no place for this one.
        if (field.name()->string_view() == "custom_options_format" &&
            table.GetField<uint8_t>(field.offset(), 0) != 0) {
          unknown_.insert("a format of custom options");
        }
    }
  }

  void visit_union(const reflection::Field& field, const Table& table) {
    const auto tag = table.GetField<uint8_t>(field.offset() - sizeof(voffset_t), 0);
    if (tag == 0) {
      return;  // The verifier has not looked at the value.
    }
    const reflection::Enum& members = *schema_.enums()->Get(field.type()->index());
    if (const reflection::EnumVal* member = members.values()->LookupByKey(tag)) {
      visit_table(object(*member->union_type()), *table.GetPointer<const Table*>(field.offset()));
    } else {
      unknown_.insert(fmt::format("member {} of {}", tag, short_name(members.name())));
    }
  }

  void visit_vector(const reflection::Field& field, const Table& table) {
    const auto& vector = *table.GetPointer<const flatbuffers::VectorOfAny*>(field.offset());
    const size_t bytes = vector.size() * flatbuffers::GetTypeSize(field.type()->element());
    reach(vector.Data(), bytes);
    spend(is_bulk(field) ? 0 : bytes);
    if (field.type()->element() == reflection::Obj) {
      for (size_t index = 0; index < vector.size(); ++index) {
        visit_table(object(*field.type()),
                    *flatbuffers::GetAnyVectorElemPointer<const Table>(&vector, index));
      }
    }
  }

  const reflection::Object& object(const reflection::Type& type) const {
    return *schema_.objects()->Get(type.index());
  }

  const reflection::Schema& schema_ = format_schema();
  const uint8_t* start_;
  size_t size_;
  size_t budget_;
  size_t end_ = 0;
  std::set<std::string> unknown_;
};

}  // namespace

Survey verify_and_survey(const Bytes& file) {
  // A longer file keeps its weights behind the flatbuffer.
  const size_t size = std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // The default limit on tables is too low for the largest models, and too high for a small file.
  constexpr flatbuffers::uoffset_t max_depth = 64;
  const auto max_tables = static_cast<flatbuffers::uoffset_t>(size / sizeof(flatbuffers::uoffset_t));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()), size, max_depth, max_tables);
  if (!schema::VerifyModelBuffer(verifier)) {
    fail(
        "truncated or damaged: it starts as a .tflite model, but its {} do not make a whole one; export or "
        "download it again",
        counted(file.size(), "byte"));
  }
  return Surveyor(file).survey();
}

}  // namespace tqlint
