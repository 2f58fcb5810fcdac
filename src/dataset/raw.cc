#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "dataset/fit.h"
#include "dataset/raw_type.h"
#include "dataset/readers.h"

namespace tqlint {

Array read_raw(const Storage& file, const std::string& path, const Destination& destination) {
  ElementType type = stored_type(destination.type);
  type.swapped = std::endian::native != std::endian::little;
  const std::optional<size_t> count = checked_element_count(destination.shape);
  if (count.value_or(0) == 0 || *count > max_tensor_bytes) {
    fail("{}: a raw file states no shape, and the input '{}' has no fixed one; save the samples with np.save",
         path, destination.name);
  }
  if (const std::optional<std::string_view> other = other_raw_type(file, destination.type)) {
    fail(
        "{}: the file looks like {}, but raw samples for '{}' are {}; save them with np.save, which records "
        "the type, or with x.astype(np.{}).tofile",
        path, *other, destination.name, name_of(type), name_of(type));
  }
  // Under a fixed batch, a file need not hold whole batches.
  Shape shape = destination.shape;
  if (file.size() % (*count * type.size) != 0) {
    shape = single_of(shape);
  }
  const size_t sample_bytes = element_count(shape) * type.size;
  if (file.size() % sample_bytes != 0) {
    fail(
        "{}: the file has {}, but a raw sample for '{}' is {} {}, which takes {}; save other types with "
        "np.save",
        path, counted(file.size(), "byte"), destination.name, name_of(type), to_string(shape),
        counted(sample_bytes, "byte"));
  }
  shape.insert(shape.begin(), row_count(file.size() / sample_bytes, path));
  return {type, shape, file};
}

}  // namespace tqlint
