#include "dataset/samples.h"

#include <algorithm>
#include <numeric>

#include "dataset/adapter.h"
#include "dataset/subset.h"

namespace tqlint {
namespace {

class Beginning final : public Adapter {
 public:
  Beginning(std::shared_ptr<const Dataset> whole, size_t count) : Adapter(std::move(whole)), count_(count) {}

  size_t size() const override { return std::min(count_, base().size()); }

 private:
  size_t count_;
};

/// Some samples of another dataset.
class Selection final : public Adapter {
 public:
  Selection(std::shared_ptr<const Dataset> whole, std::vector<size_t> indices, std::vector<size_t> starts)
      : Adapter(std::move(whole)), indices_(std::move(indices)), starts_(std::move(starts)) {}

  size_t size() const override { return indices_.size(); }
  std::vector<Value> sample(size_t index) const override { return base().sample(indices_[index]); }
  std::optional<int> label(size_t index) const override { return base().label(indices_[index]); }
  Position position(size_t index) const override { return base().position(indices_[index]); }
  std::vector<size_t> recording_starts() const override { return starts_; }

 private:
  std::vector<size_t> indices_;
  std::vector<size_t> starts_;
};

}  // namespace

size_t Samples::step_of(size_t sample) const {
  return is_stream() ? sample - *std::prev(std::ranges::upper_bound(recordings, sample)) : 0;
}

size_t sample_count(std::span<const Samples> set) {
  size_t count = 0;
  for (const Samples& samples : set) {
    const size_t size = samples.data->size();
    count += size - std::distance(samples.uncounted.begin(), samples.uncounted.lower_bound(size));
  }
  return count;
}

Samples fewer(Samples samples, size_t count) {
  for (const size_t step : samples.uncounted) {
    count += step < count ? 1 : 0;
  }
  for (std::shared_ptr<const Dataset>* data : {&samples.data, &samples.bypass}) {
    if (*data) {
      *data =
          samples.is_stream() ? std::make_shared<const Beginning>(*data, count) : spread_subset(*data, count);
    }
  }
  return samples;
}

Samples selected(Samples samples, const std::vector<size_t>& indices) {
  std::vector<size_t> starts{0};
  for (size_t i = 1; i < indices.size() && samples.is_stream(); ++i) {
    if (samples.step_of(indices[i]) == 0 || indices[i] != indices[i - 1] + 1) {
      starts.push_back(i);
    }
  }
  for (std::shared_ptr<const Dataset>* data : {&samples.data, &samples.bypass}) {
    if (*data) {
      *data = std::make_shared<const Selection>(*data, indices, starts);
    }
  }
  if (samples.is_stream()) {
    samples.recordings = std::move(starts);
  }
  return samples;
}

Samples without(Samples samples, const std::set<size_t>& indices) {
  if (samples.is_stream()) {
    samples.uncounted = indices;
    return samples;
  }
  std::vector<size_t> kept(samples.data->size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](size_t sample) { return indices.contains(sample); });
  return selected(std::move(samples), kept);
}

std::vector<Shape> input_shapes(const Dataset& data) {
  std::vector<Shape> shapes;
  for (const Feed& feed : data.feeds()) {
    shapes.push_back(feed.fed_shape.value_or(Shape{}));
  }
  return shapes;
}

}  // namespace tqlint
