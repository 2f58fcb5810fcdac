#include "dataset/views.h"

#include <algorithm>

#include "dataset/spread.h"

namespace tqlint {
namespace {

class Renormalized final : public Dataset {
 public:
  Renormalized(const Dataset& base, size_t input, const Normalization& normalization, size_t limit)
      : base_(base), input_(input), size_(std::min(limit, base.size())), feeds_(base.feeds()) {
    Feed& feed = feeds_.at(input);
    feed.steps.resize(feed.steps.size() - steps_of(feed.normalization).size());
    feed.normalization = normalization;
    std::ranges::move(steps_of(normalization), std::back_inserter(feed.steps));
  }

  const std::vector<Feed>& feeds() const override { return feeds_; }
  bool usable() const override { return size_ > 0; }
  size_t size() const override { return size_; }
  std::optional<int> label(size_t index) const override { return base_.label(in_base(index)); }
  std::optional<size_t> labelled_output() const override { return base_.labelled_output(); }
  Position position(size_t index) const override { return base_.position(in_base(index)); }
  std::vector<std::string> remarks() const override { return base_.remarks(); }

  std::vector<Value> sample(size_t index) const override {
    std::vector<Value> values = base_.sample(in_base(index));
    Value& value = values[input_];
    value = clone(value);
    denormalize(value.as<float>(), value.shape, base_.feeds()[input_].normalization);
    normalize(value.as<float>(), value.shape, feeds_[input_].normalization);
    return values;
  }

 private:
  size_t in_base(size_t index) const { return spread_index(index, size_, base_.size()); }

  const Dataset& base_;
  size_t input_;
  size_t size_;
  std::vector<Feed> feeds_;
};

}  // namespace

std::unique_ptr<Dataset> renormalized(const Dataset& dataset, size_t input,
                                      const Normalization& normalization, size_t limit) {
  return std::make_unique<Renormalized>(dataset, input, normalization, limit);
}

}  // namespace tqlint
