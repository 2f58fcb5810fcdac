#pragma once

#include <map>
#include <span>
#include <vector>

#include "dataset/samples.h"

namespace tqlint {

/// What operators ask of the target in one run.
struct Cost {
  double arithmetic = 0;  ///< Multiply-adds, or for an operator with no product its output's elements.
  double weights = 0;     ///< The elements of their float constants.
};

/// The cost of each operator of a float model.
class Costs {
 public:
  explicit Costs(const Model& model);

  Cost of(std::span<const Place> operators) const;
  Cost total() const { return total_; }

 private:
  std::map<Place, Cost> costs_;
  Cost total_;
};

/// At most `most` of each entry's samples, spread over the data, and fewer on a large model.
std::vector<Samples> trial_samples(const Model& model, std::span<const Samples> samples, size_t most);

}  // namespace tqlint
