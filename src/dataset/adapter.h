#pragma once

#include <memory>
#include <utility>

#include "dataset/dataset.h"

namespace tqlint {

/// Another dataset's samples under the same numbers, for a subclass to change in some way.
class Adapter : public Dataset {
 public:
  explicit Adapter(std::shared_ptr<const Dataset> base) : base_(std::move(base)) {}

  const std::vector<Feed>& feeds() const override { return base_->feeds(); }
  bool usable() const override { return base_->usable(); }
  size_t size() const override { return base_->size(); }
  std::vector<Value> sample(size_t index) const override { return base_->sample(index); }
  std::optional<int> label(size_t index) const override { return base_->label(index); }
  std::optional<size_t> labelled_output() const override { return base_->labelled_output(); }
  const Classes* classes() const override { return base_->classes(); }
  std::vector<size_t> recording_starts() const override { return base_->recording_starts(); }
  Position position(size_t index) const override { return base_->position(index); }
  std::vector<std::string> remarks() const override { return base_->remarks(); }

 protected:
  const Dataset& base() const { return *base_; }

 private:
  std::shared_ptr<const Dataset> base_;
};

}  // namespace tqlint
