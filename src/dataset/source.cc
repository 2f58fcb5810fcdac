#include "dataset/source.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tqlint {
namespace {

class ArraySource final : public Source {
 public:
  ArraySource(Array array, SourceFacts facts) : Source(std::move(facts)), array_(std::move(array)) {}

  Elements read(size_t row) const override { return array_.row(row); }

 private:
  Array array_;
};

}  // namespace

int row_count(size_t rows, const std::string& path) {
  if (!std::in_range<int>(rows)) {
    fail("{}: it is past the limit of {}; use a part of the data", path,
         counted(std::numeric_limits<int>::max(), "row"));
  }
  return static_cast<int>(rows);
}

SharedSource array_source(Array array, SourceFacts facts) {
  facts.shape = array.shape;
  if (facts.stored_shape.empty()) {
    facts.stored_shape = array.shape;
  }
  if (facts.stored_type.empty()) {
    facts.stored_type = name_of(array.type);
  }
  return std::make_shared<ArraySource>(std::move(array), std::move(facts));
}

}  // namespace tqlint
