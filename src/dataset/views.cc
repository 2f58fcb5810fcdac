#include "dataset/views.h"

#include <algorithm>

#include "dataset/subset.h"

namespace tqlint {
namespace {

/// A pointer that owns nothing.
std::shared_ptr<const Dataset> borrowed(const Dataset& dataset) {
  return {std::shared_ptr<const Dataset>(), &dataset};
}

class Renormalized final : public Subset {
 public:
  Renormalized(const Dataset& base, size_t input, const Normalization& normalization, size_t limit)
      : Subset(borrowed(base), limit), input_(input), feeds_(base.feeds()) {
    Feed& feed = feeds_.at(input);
    feed.steps.resize(feed.steps.size() - steps_of(feed.normalization).size());
    feed.normalization = normalization;
    std::ranges::move(steps_of(normalization), std::back_inserter(feed.steps));
  }

  const std::vector<Feed>& feeds() const override { return feeds_; }

  std::vector<Value> sample(size_t index) const override {
    std::vector<Value> values = Subset::sample(index);
    Value& value = values[input_];
    value = clone(value);
    denormalize(value.as<float>(), value.shape, Subset::feeds()[input_].normalization);
    normalize(value.as<float>(), value.shape, feeds_[input_].normalization);
    return values;
  }

 private:
  size_t input_;
  std::vector<Feed> feeds_;
};

}  // namespace

std::unique_ptr<Dataset> renormalized(const Dataset& dataset, size_t input,
                                      const Normalization& normalization, size_t limit) {
  return std::make_unique<Renormalized>(dataset, input, normalization, limit);
}

}  // namespace tqlint
