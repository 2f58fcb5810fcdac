#include "model/constants.h"

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "model/extras.h"
#include "model/sparse.h"
#include "model/width.h"

namespace tqlint {
namespace {

/// Strings are stored as their number n, then n + 1 offsets, all int32, then the text.
void check_strings(const Bytes& data, size_t count) {
  const size_t words = data.size() / sizeof(int32_t);
  const auto word = [&](size_t index) {
    uint32_t value = 0;
    std::memcpy(&value, data.data() + index * sizeof(value), sizeof(value));
    return size_t{value};
  };
  if (words == 0 || word(0) < count || (word(0) > 0 && word(0) + 2 > words)) {
    fail("does not hold the {} that its shape needs", counted(count, "string"));
  }
  for (size_t index = 1; index <= word(0); ++index) {
    if (word(index) > word(index + 1) || word(index + 1) > data.size()) {
      fail("has a string that lies outside its data");
    }
  }
}

}  // namespace

void check_constant(const Tensor& tensor) {
  const std::optional<size_t> dense_count = checked_element_count(tensor.shape);
  if (!dense_count) {
    fail("is a constant of the impossible shape {}", to_string(tensor.shape));
  }
  const Sparsity* sparsity = sparsity_of(tensor);
  const size_t count = sparsity ? checked_stored_count(tensor.shape, *sparsity) : *dense_count;
  if (tensor.type == TensorType::STRING) {
    check_strings(tensor.data, count);
  }
  const size_t bits = element_bits(tensor.type);
  if (bits != 0 && count > tensor.data.size() * 8 / bits) {
    fail("has {}, too few for the {} of {} {}", counted(tensor.data.size(), "byte"),
         counted(count, sparsity ? "stored element" : "element"), name_of(tensor.type),
         to_string(tensor.shape));
  }
}

}  // namespace tqlint
