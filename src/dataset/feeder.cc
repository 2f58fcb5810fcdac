#include "dataset/feeder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "dataset/fit.h"
#include "dataset/preprocessing.h"

namespace tqlint {
namespace {

/// Stores the numbers as `T`, and returns the first that is not one.
template <class T>
std::optional<long double> store(std::span<const long double> numbers, const Value& into) {
  const std::span<T> elements = into.as<T>();
  for (size_t i = 0; i < numbers.size(); ++i) {
    const long double number = numbers[i];
    const bool in_range = number >= std::numeric_limits<T>::min() && number <= std::numeric_limits<T>::max();
    if (!in_range || number != std::floor(number)) {
      return number;
    }
    elements[i] = static_cast<T>(number);
  }
  return std::nullopt;
}

using Store = std::optional<long double> (*)(std::span<const long double>, const Value&);

/// Null unless `type` is an integer or boolean type.
Store store_for(TensorType type) {
  switch (type) {
    case TensorType::BOOL:
      return store<bool>;
    case TensorType::INT8:
      return store<int8_t>;
    case TensorType::UINT8:
      return store<uint8_t>;
    case TensorType::INT16:
      return store<int16_t>;
    case TensorType::UINT16:
      return store<uint16_t>;
    case TensorType::INT32:
      return store<int32_t>;
    case TensorType::UINT32:
      return store<uint32_t>;
    case TensorType::INT64:
      return store<int64_t>;
    case TensorType::UINT64:
      return store<uint64_t>;
    default:
      return nullptr;
  }
}

}  // namespace

TensorType fed_type(const Tensor& input) {
  const bool real = input.is_quantized() || input.type == TensorType::FLOAT16 ||
                    input.type == TensorType::BFLOAT16 || input.type == TensorType::FLOAT64;
  return real ? TensorType::FLOAT32 : input.type;
}

void check_takes_numbers(const Port& port, const Tensor& input) {
  if (const TensorType type = fed_type(input); type != TensorType::FLOAT32 && store_for(type) == nullptr) {
    fail("the input '{}' takes {}, and tqlint feeds only numbers", port.name, name_of(input.type));
  }
}

bool is_carried(const DataRequest& request, const Model& model, const Entry& entry, const Port& port) {
  return std::ranges::any_of(request.carried,
                             [&](const std::string& name) { return names_port(name, model, entry, port); });
}

Feeder::Feeder(const Model& model, const Entry& entry, const Port& port, SharedSource source,
               const DataRequest& request)
    : feed_{.port = port}, source_(std::move(source)), type_(fed_type(model.tensor(port.tensor))) {
  const Tensor& input = model.tensor(port.tensor);
  check_takes_numbers(port, input);
  if (is_carried(request, model, entry, port)) {
    feed_.carried = true;
    feed_.fed_shape = input.shape;
    source_ = nullptr;
  }
  if (!source_) {
    return;
  }
  const SourceFacts& facts = source_->facts();
  feed_.file = facts.file;
  feed_.array = facts.array;
  feed_.stored_shape = facts.stored_shape;
  feed_.stored_type = facts.stored_type;
  feed_.steps = facts.steps;
  feed_.columns = facts.columns;
  feed_.images = facts.images;
  feed_.table = facts.table;
  feed_.windows = facts.windows;
  feed_.sample_rate = facts.sample_rate;
  feed_.count = facts.shape.front();

  const std::optional<SampleFit> fitted = fit(facts.shape, wanted_shape(input));
  if (!fitted) {
    return;
  }
  rows_per_sample_ = fitted->rows_per_sample;
  feed_.fed_shape = fitted->fed_shape;
  feed_.count /= rows_per_sample_;
  if (rows_per_sample_ > 1 && feed_.count > 1) {
    feed_.steps.push_back(fmt::format("group in batches of {}", rows_per_sample_));
  }
  add_normalization(feed_, model, entry, request.preprocessing);
}

template <class T>
void Feeder::read_rows(size_t sample, std::span<T> into) const {
  const size_t row_size = into.size() / rows_per_sample_;
  for (size_t row = 0; row < rows_per_sample_; ++row) {
    convert(source_->read(sample * rows_per_sample_ + row), into.subspan(row * row_size, row_size));
  }
}

Value Feeder::read(size_t sample) const {
  Value value = make_value(type_, feed_.fed_shape.value());
  if (feed_.carried) {
    return value;
  }
  if (type_ == TensorType::FLOAT32) {
    read_rows(sample, value.as<float>());
    normalize(value.as<float>(), value.shape, feed_.normalization);
  } else {
    read_integers(sample, value);
  }
  return value;
}

std::vector<long double> Feeder::exact_numbers(size_t sample, const Value& like) const {
  if (feed_.normalization == Normalization{}) {
    std::vector<long double> numbers(like.count());
    read_rows(sample, std::span(numbers));
    return numbers;
  }
  std::vector<float> reals(like.count());
  read_rows(sample, std::span(reals));
  normalize(reals, like.shape, feed_.normalization);
  return {reals.begin(), reals.end()};
}

void Feeder::read_integers(size_t sample, const Value& into) const {
  if (const std::optional<long double> misfit = store_for(type_)(exact_numbers(sample, into), into)) {
    const Dataset::Position where = position(sample);
    fail("{}: sample {} holds {:.7g}, which the {} input '{}' cannot take", where.file, where.number,
         static_cast<double>(*misfit), name_of(type_), feed_.port.name);
  }
}

Dataset::Position Feeder::position(size_t sample) const {
  return source_->position(sample * rows_per_sample_);
}

}  // namespace tqlint
