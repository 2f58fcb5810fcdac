#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "dataset/adapter.h"

namespace tqlint {

/// Samples for many trials against one float model, or against rewrites of it that keep its function and its
/// tensors' indices. They remember its answers, so that a trial runs only the quantized model.
class Remembering final : public Adapter {
 public:
  using Adapter::Adapter;

  /// What `run` gave when this sample was first run for these output tensors.
  std::vector<Value> answers(const std::vector<int>& outputs, size_t sample,
                             const std::function<std::vector<Value>()>& run) const;

  /// Keeps a sample's answers, while there is room.
  void remember(const std::vector<int>& outputs, size_t sample, const std::vector<Value>& answers) const;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::vector<int>, size_t>, std::vector<Value>> answers_;
};

}  // namespace tqlint
