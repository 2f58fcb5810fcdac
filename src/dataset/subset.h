#pragma once

#include <memory>

#include "dataset/dataset.h"
#include "dataset/spread.h"

namespace tqlint {

/// At most `count` samples of a usable dataset, read from it on demand. They are spread over it, or are its
/// first ones if it carries state.
class Subset : public Dataset {
 public:
  Subset(std::shared_ptr<const Dataset> whole, size_t count);

  const std::vector<Feed>& feeds() const override { return whole_->feeds(); }
  bool usable() const override { return size() > 0; }
  size_t size() const override { return choice_.count; }
  std::vector<Value> sample(size_t index) const override { return whole_->sample(choice_[index]); }
  std::optional<int> label(size_t index) const override { return whole_->label(choice_[index]); }
  std::optional<size_t> labelled_output() const override { return whole_->labelled_output(); }
  const Classes* classes() const override { return whole_->classes(); }
  Position position(size_t index) const override { return whole_->position(choice_[index]); }
  std::vector<std::string> remarks() const override { return whole_->remarks(); }

  std::vector<size_t> recording_starts() const override {
    return choice_.starts_from(whole_->recording_starts());
  }

 private:
  std::shared_ptr<const Dataset> whole_;
  Choice choice_;
};

std::shared_ptr<const Dataset> spread_subset(std::shared_ptr<const Dataset> whole, size_t count);

/// A usable dataset with the axes of one input's samples in another order: axis i of the result is axis
/// `order[i]` of `whole`'s.
std::shared_ptr<const Dataset> transposed(const std::shared_ptr<const Dataset>& whole, size_t input,
                                          std::vector<int> order);

}  // namespace tqlint
